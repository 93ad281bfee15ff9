import { statfsSync } from 'node:fs';
import { endianness } from 'node:os';
import { declare } from '../../native.js';
import type { BytePath } from '../byte-path.js';
import { ENTRY_TYPES, type EntryType, type Stat } from '../entry.js';
import { formatTimestamp, type Timestamp } from '../timestamp.js';
import { AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW, checked, cString, failedWith, pathOfHandle } from './libc.js';

// Unlike stat, statx has one layout on every processor.
const statx = declare('int statx(int, const char *, int, uint32_t, void *)');
const BASIC_FIELDS = 0x7ff;
const AT_NO_AUTOMOUNT = 0x800;
const FIELD = {
  links: 16,
  uid: 20,
  gid: 24,
  mode: 28,
  inode: 32,
  size: 40,
  ctime: 96,
  mtime: 112,
  rdev: 128,
  dev: 136,
};

const LITTLE = endianness() === 'LE';
const answer = Buffer.alloc(256);
const fields = new DataView(answer.buffer, answer.byteOffset);
const typeByBits = new Map(
  Object.entries(ENTRY_TYPES).map(([type, bits]) => [bits as number, type as EntryType]),
);

/** The kernel's file systems, whose files are made up as they are read. From `linux/magic.h`. */
const VIRTUAL_FILE_SYSTEMS = new Set(
  Object.values({
    proc: 0x9fa0,
    sysfs: 0x62656572,
    devpts: 0x1cd1,
    cgroup: 0x27e0eb,
    cgroup2: 0x63677270,
    debugfs: 0x64626720,
    tracefs: 0x74726163,
    securityfs: 0x73636673,
    selinuxfs: 0xf97cff8c,
    bpf: 0xcafe4a11,
    binfmt: 0x42494e4d,
    configfs: 0x62656570,
    fusectl: 0x65735543,
    mqueue: 0x19800202,
    pstore: 0x6165676c,
  }),
);

/** Describes the entry itself, not what a symlink points at. Undefined if there is none. */
export function statEntry(directory: number, name: BytePath): Stat | undefined {
  const result = statx(directory, cString(name), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, BASIC_FIELDS, answer);
  if (failedWith(result, 'ENOENT')) return undefined;
  checked(result);
  return readAnswer();
}

export function statHandle(fd: number): Stat {
  checked(statx(fd, '', AT_EMPTY_PATH, BASIC_FIELDS, answer));
  return readAnswer();
}

export function isOnVirtualFileSystem(fd: number): boolean {
  return VIRTUAL_FILE_SYSTEMS.has(statfsSync(pathOfHandle(fd)).type >>> 0);
}

export function splitDevice(device: bigint): { major: number; minor: number } {
  return {
    major: Number(((device >> 8n) & 0xfffn) | ((device >> 32n) & 0xfffff000n)),
    minor: Number((device & 0xffn) | ((device >> 12n) & 0xffffff00n)),
  };
}

function readAnswer(): Stat {
  const mode = fields.getUint16(FIELD.mode, LITTLE);
  const type = typeByBits.get(mode & 0o170000);
  if (type === undefined) throw new Error('unknown kind of file');
  return {
    type,
    mode: mode & 0o7777,
    uid: fields.getUint32(FIELD.uid, LITTLE),
    gid: fields.getUint32(FIELD.gid, LITTLE),
    size: Number(fields.getBigUint64(FIELD.size, LITTLE)),
    links: fields.getUint32(FIELD.links, LITTLE),
    mtime: timeAt(FIELD.mtime),
    ctime: timeAt(FIELD.ctime),
    inode: fields.getBigUint64(FIELD.inode, LITTLE),
    deviceId: deviceAt(FIELD.dev),
    device: type === 'dev' || type === 'chardev' ? deviceAt(FIELD.rdev) : 0n,
  };
}

function timeAt(offset: number): Timestamp {
  return formatTimestamp(Number(fields.getBigInt64(offset, LITTLE)), fields.getUint32(offset + 8, LITTLE));
}

/** Linux majors have 12 bits and minors 20; `dev_t` puts the major inside the minor. */
function deviceAt(offset: number): bigint {
  const major = fields.getUint32(offset, LITTLE);
  const minor = fields.getUint32(offset + 4, LITTLE);
  return BigInt((minor & 0xff) + major * 0x100 + (minor >>> 8) * 0x100000);
}
