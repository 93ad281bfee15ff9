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
const words = new Uint32Array(answer.buffer, answer.byteOffset, answer.length / 4);
const STAMPED_WORDS = Uint8Array.from([
  ...wordsAt(FIELD.dev, 2),
  ...wordsAt(FIELD.rdev, 2),
  // Links, owner, group, mode, inode and size.
  ...wordsAt(FIELD.links, 8),
  ...wordsAt(FIELD.ctime, 3),
  ...wordsAt(FIELD.mtime, 3),
]);
export const STAMP_WORDS = STAMPED_WORDS.length;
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
  return askAbout(directory, name) ? readAnswer() : undefined;
}

/** The part of a `Stat` that costs nothing to read. */
export interface Glance extends Pick<Stat, 'type' | 'size' | 'uid' | 'gid'> {
  ctimeSeconds: number;
}

/**
 * As `statEntry`, for a caller that only compares. It writes a stamp of `STAMP_WORDS`, which differs
 * if anything in the entry's `Stat` does, apart from the device id of an entry with no hard links.
 */
export function stampEntry(
  directory: number,
  name: BytePath,
  stamps: Uint32Array,
  at: number,
): Glance | undefined {
  if (!askAbout(directory, name)) return undefined;
  const type = typeOfAnswer();
  for (let word = 0; word < STAMP_WORDS; word++) stamps[at + word] = words[STAMPED_WORDS[word]!]!;
  // Device ids can change at each boot, and only hard links need them.
  if (type === 'dir' || words[FIELD.links / 4] === 1) stamps[at] = stamps[at + 1] = 0;
  return {
    type,
    size: numberAt(FIELD.size),
    uid: words[FIELD.uid / 4]!,
    gid: words[FIELD.gid / 4]!,
    ctimeSeconds: numberAt(FIELD.ctime),
  };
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

function wordsAt(offset: number, count: number): number[] {
  return Array.from({ length: count }, (_, word) => offset / 4 + word);
}

/** Fills `answer`, or returns false if there is no such entry. */
function askAbout(directory: number, name: BytePath): boolean {
  const result = statx(directory, cString(name), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, BASIC_FIELDS, answer);
  if (failedWith(result, 'ENOENT')) return false;
  checked(result);
  return true;
}

function typeOfAnswer(): EntryType {
  const type = typeByBits.get(fields.getUint16(FIELD.mode, LITTLE) & 0o170000);
  if (type === undefined) throw new Error('unknown kind of file');
  return type;
}

function readAnswer(): Stat {
  const type = typeOfAnswer();
  return {
    type,
    mode: fields.getUint16(FIELD.mode, LITTLE) & 0o7777,
    uid: fields.getUint32(FIELD.uid, LITTLE),
    gid: fields.getUint32(FIELD.gid, LITTLE),
    size: numberAt(FIELD.size),
    links: fields.getUint32(FIELD.links, LITTLE),
    mtime: timeAt(FIELD.mtime),
    ctime: timeAt(FIELD.ctime),
    inode: fields.getBigUint64(FIELD.inode, LITTLE),
    deviceId: deviceAt(FIELD.dev),
    device: type === 'dev' || type === 'chardev' ? deviceAt(FIELD.rdev) : 0n,
  };
}

/** A signed 64-bit field, without the cost of a bigint. */
function numberAt(offset: number): number {
  const low = fields.getUint32(offset + (LITTLE ? 0 : 4), LITTLE);
  return low + fields.getInt32(offset + (LITTLE ? 4 : 0), LITTLE) * 2 ** 32;
}

function timeAt(offset: number): Timestamp {
  return formatTimestamp(numberAt(offset), fields.getUint32(offset + 8, LITTLE));
}

/** Linux majors have 12 bits and minors 20; `dev_t` puts the major inside the minor. */
function deviceAt(offset: number): bigint {
  const major = fields.getUint32(offset, LITTLE);
  const minor = fields.getUint32(offset + 4, LITTLE);
  return BigInt((minor & 0xff) + major * 0x100 + (minor >>> 8) * 0x100000);
}
