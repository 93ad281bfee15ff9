import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { KIB, MIB } from '../../shared/sizes.js';
import type { DataFile } from './data.js';

const LARGE_BYTES = 16 * MIB;

/** Changes one part in `parts`: every so-manyth small file, and that share of each large one, in one stretch. */
export function change(files: DataFile[], parts: number) {
  for (const [position, { path, size }] of files.entries()) {
    if (size > LARGE_BYTES) alter(path, Math.floor(size / 3), Math.floor(size / parts));
    else if (position % parts === 0) alter(path, 0, size);
  }
}

/** One byte in each 4 KiB, so every chunk is new and compresses as before. */
function alter(path: string, offset: number, length: number) {
  const [fd, bytes] = [openSync(path, 'r+'), Buffer.alloc(length)];
  readSync(fd, bytes, 0, length, offset);
  for (let at = 0; at < length; at += 4 * KIB) bytes[at]++;
  writeSync(fd, bytes, 0, length, offset);
  closeSync(fd);
}
