import { constants, readdirSync } from 'node:fs';
import { declare } from '../../native.js';
import { fromBytes, type BytePath } from '../byte-path.js';
import { ENTRY_TYPES, type EntryType } from '../entry.js';
import { checked, cString, failedWith, pathOfHandle } from './libc.js';

const openat = declare('int openat(int, const char *, int, uint32_t)');
const close = declare('int close(int)');
const mkdirat = declare('int mkdirat(int, const char *, uint32_t)');
const symlinkat = declare('int symlinkat(const char *, int, const char *)');
const readlinkat = declare('intptr_t readlinkat(int, const char *, void *, size_t)');
const linkat = declare('int linkat(int, const char *, int, const char *, int)');
const renameat = declare('int renameat(int, const char *, int, const char *)');
const renameat2 = declare('int renameat2(int, const char *, int, const char *, uint32_t)');
const unlinkat = declare('int unlinkat(int, const char *, int)');

const { O_RDONLY, O_RDWR, O_CREAT, O_EXCL, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY, O_NOATIME } =
  constants;
const O_CLOEXEC = 0o2000000;
const O_PATH = 0o10000000;
const AT_FDCWD = -100;
const AT_REMOVEDIR = 0x200;
const RENAME_NOREPLACE = 1;
const PATH_MAX = 4096;

/** Should a pipe or terminal take a file's place just before we open it, we neither hang nor adopt it. */
const FILE_FLAGS = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

function following(follow: boolean): number {
  return follow ? 0 : O_NOFOLLOW;
}

/** Opens the directory at a path that the user gave, following symlinks. */
export function openDirectoryPath(path: BytePath): number {
  return openDirectory(AT_FDCWD, path, true);
}

export function openDirectory(parent: number, name: BytePath, follow = false): number {
  return checked(openat(parent, cString(name), O_PATH | O_DIRECTORY | O_CLOEXEC | following(follow), 0));
}

/** A handle for metadata only: a pipe or device behind it is not opened. */
export function openHandle(directory: number, name: BytePath, follow = false): number {
  return checked(openat(directory, cString(name), O_PATH | O_CLOEXEC | following(follow), 0));
}

export function openForReading(directory: number, name: BytePath, follow = false): number {
  const flags = O_RDONLY | FILE_FLAGS | following(follow);
  const fd = openat(directory, cString(name), flags | O_NOATIME, 0);
  // Only root and a file's owner may leave its access time alone.
  return checked(failedWith(fd, 'EPERM') ? openat(directory, cString(name), flags, 0) : fd);
}

export function openForUpdate(directory: number, name: BytePath): number {
  return checked(openat(directory, cString(name), O_RDWR | O_NOFOLLOW | FILE_FLAGS, 0));
}

export function createFile(directory: number, name: BytePath): number {
  return checked(openat(directory, cString(name), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0o600));
}

/** Throws where closing reveals a failed write, as on NFS. */
export function closeHandle(fd: number): void {
  checked(close(fd));
}

export function withHandle<T>(fd: number, use: (fd: number) => T): T {
  try {
    return use(fd);
  } finally {
    closeHandle(fd);
  }
}

/** The names in a directory, in byte order. */
export function listDirectory(fd: number): BytePath[] {
  return readdirSync(pathOfHandle(fd), 'latin1').sort() as BytePath[];
}

export function readLink(directory: number, name: BytePath): BytePath {
  const target = Buffer.allocUnsafe(PATH_MAX);
  return fromBytes(target.subarray(0, checked(readlinkat(directory, cString(name), target, target.length))));
}

/** The new directory is private until its own mode is set. */
export function makeDirectory(parent: number, name: BytePath): void {
  checked(mkdirat(parent, cString(name), 0o700));
}

export function makeSymlink(directory: number, name: BytePath, target: BytePath): void {
  checked(symlinkat(cString(target), directory, cString(name)));
}

export function makeSpecial(directory: number, name: BytePath, type: EntryType, device: bigint): void {
  // Looked up late, so that a glibc before 2.33, which lacks it, fails this entry and not the program.
  const mknodat = declare('int mknodat(int, const char *, uint32_t, uint64_t)');
  checked(mknodat(directory, cString(name), ENTRY_TYPES[type] | 0o600, device));
}

export function makeHardLink(from: number, fromName: BytePath, to: number, toName: BytePath): void {
  checked(linkat(from, cString(fromName), to, cString(toName), 0));
}

export function renameEntry(directory: number, from: BytePath, to: BytePath): void {
  checked(renameat(directory, cString(from), directory, cString(to)));
}

/** False, with nothing done, if the name is taken, or if the file system cannot rename on that condition. */
export function renameToFreeName(directory: number, from: BytePath, to: BytePath): boolean {
  return renameat2(directory, cString(from), directory, cString(to), RENAME_NOREPLACE) === 0;
}

/** Removes an entry if there is one. A directory must be empty. */
export function removeEntry(directory: number, name: BytePath): void {
  let result = unlinkat(directory, cString(name), 0);
  if (failedWith(result, 'EISDIR')) result = unlinkat(directory, cString(name), AT_REMOVEDIR);
  if (!failedWith(result, 'ENOENT')) checked(result);
}
