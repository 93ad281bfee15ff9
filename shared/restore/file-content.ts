import { readSync } from 'node:fs';
import { writeUncached } from '../filesystem/system.js';
import { isZeroChunk, zeroChunkId } from '../repository/chunker.js';
import type { Allocate } from '../repository/cipher.js';
import { idOf, type Id } from '../repository/layout.js';

/** A blob's place in a file. */
export interface Extent {
  id: Id;
  offset: number;
  length: number;
}

const BLOCK_BYTES = 4096;
const ZERO_BLOCK = Buffer.alloc(BLOCK_BYTES);

export function lengthOf(extents: Extent[]): number {
  const last = extents.at(-1);
  return last ? last.offset + last.length : 0;
}

/** Whether the file already has this blob in its place. */
export function holdsExtent(fd: number, { id, offset, length }: Extent, space: Allocate): boolean {
  const bytes = space(length);
  if (readSync(fd, bytes, 0, length, offset) !== length) return false;
  return (isZeroChunk(bytes) ? zeroChunkId() : idOf(bytes)) === id;
}

export function writeAll(fd: number, bytes: Buffer, offset: number): void {
  for (let written = 0; written < bytes.length;) {
    written += writeUncached(fd, bytes.subarray(written), offset + written);
  }
}

/** Writes to a part of a file that is still a hole, and leaves its blocks of zeros as holes. */
export function writeSparsely(fd: number, bytes: Buffer, offset: number): void {
  let unwritten = 0;
  for (let start = 0; start < bytes.length;) {
    const end = Math.min(start + BLOCK_BYTES - ((offset + start) % BLOCK_BYTES), bytes.length);
    if (
      bytes[start] === 0 &&
      bytes[end - 1] === 0 &&
      ZERO_BLOCK.compare(bytes, start, end, 0, end - start) === 0
    ) {
      writeAll(fd, bytes.subarray(unwritten, start), offset + unwritten);
      unwritten = end;
    }
    start = end;
  }
  writeAll(fd, bytes.subarray(unwritten), offset + unwritten);
}
