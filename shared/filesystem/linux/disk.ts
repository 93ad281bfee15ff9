import { closeSync, openSync, writeSync } from 'node:fs';
import { declare, declareWaiting, koffi } from '../../native.js';
import { KIB } from '../../sizes.js';
import { checked, failedWith } from './libc.js';

const fadvise = declare('int posix_fadvise(int fd, int64_t offset, int64_t length, int advice)');
const syncfs = declare('int syncfs(int fd)');
const syncfsElsewhere = declareWaiting('int syncfs(int fd)');
const pwritev2 = declare('intptr_t pwritev2(int fd, void *parts, int count, int64_t offset, int flags)');
const POSIX_FADV_DONTNEED = 4;
const RWF_DONTCACHE = 0x80;
/** Smaller writes reach the disk more cheaply together. */
const UNCACHED_FROM_BYTES = 64 * KIB;

/** A `struct iovec`: an address and a length. */
const part = new BigUint64Array(2);
let canWriteUncached = true;

/**
 * Writes some of the bytes, and gives how many. Where the kernel and the file system can, they start for
 * the disk at once and then leave the cache, so a large restore reuses a few pages and evicts nothing.
 */
export function writeUncached(fd: number, bytes: Buffer, offset: number): number {
  if (canWriteUncached && bytes.length >= UNCACHED_FROM_BYTES) {
    part[0] = koffi.address(bytes);
    part[1] = BigInt(bytes.length);
    const written = pwritev2(fd, part, 1, offset, RWF_DONTCACHE);
    if (written > 0) return written;
    // Any other failure will come again from the plain call.
    canWriteUncached = !failedWith(written, 'EOPNOTSUPP');
  }
  return writeSync(fd, bytes, 0, bytes.length, offset);
}

/** Asks the kernel to forget a synced file's cached pages, so that the next read comes from the disk. */
export function dropCachedPages(fd: number): void {
  fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

/** Makes everything on the file system of `fd` durable: one call in place of an fsync for each file. */
export function syncFileSystem(fd: number): void {
  checked(syncfs(fd));
}

export function syncFileSystemOf(folder: string): void {
  const fd = openSync(folder, 'r');
  try {
    syncFileSystem(fd);
  } finally {
    closeSync(fd);
  }
}

/** As `syncFileSystem`, on another thread, and without a word of what failed. */
export async function syncFileSystemInBackground(fd: number): Promise<void> {
  await syncfsElsewhere(fd);
}
