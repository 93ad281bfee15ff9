import { declare } from '../../native.js';
import { checked } from './libc.js';

const fadvise = declare('int posix_fadvise(int fd, int64_t offset, int64_t length, int advice)');
const syncfs = declare('int syncfs(int fd)');
const POSIX_FADV_DONTNEED = 4;

/** Asks the kernel to forget a synced file's cached pages, so that the next read comes from the disk. */
export function dropCachedPages(fd: number): void {
  fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

/** Makes everything on the file system of `fd` durable: one call in place of an fsync for each file. */
export function syncFileSystem(fd: number): void {
  checked(syncfs(fd));
}
