import { constants } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { hasCode } from '../../coded-error.js';
import { declare, koffi } from '../../native.js';
import { KIB, MIB } from '../../sizes.js';

// Writing through the page cache costs more processor time than encrypting does, and pushes out the
// files that the device is using. Direct writes do neither, but want memory and offsets in whole blocks.

const fcntl = declare('int fcntl(int fd, int command, int argument)');
const F_SETFL = 4;
const BLOCK_BYTES = 4 * KIB;
/** Below this, waiting for the disk costs more than the cache does. */
const MIN_DIRECT_BYTES = 256 * KIB;
const GATHERED_BYTES = MIB;

/** Memory that `writeDirectly` can hand to the disk as it is. */
export function alignedBuffer(length: number): Buffer {
  const memory = Buffer.allocUnsafeSlow(length + BLOCK_BYTES);
  const start = (BLOCK_BYTES - misalignment(memory)) % BLOCK_BYTES;
  return memory.subarray(start, start + length);
}

/** Writes all the bytes at `position`: past the page cache as far as alignment and the file system allow. */
export async function writeDirectly(file: FileHandle, bytes: Uint8Array, position: number): Promise<void> {
  const blockBytes = bytes.length - (bytes.length % BLOCK_BYTES);
  const suits = blockBytes >= MIN_DIRECT_BYTES && position % BLOCK_BYTES === 0 && misalignment(bytes) === 0;
  let written = 0;
  if (suits && fcntl(file.fd, F_SETFL, constants.O_DIRECT) === 0) {
    try {
      written = (await file.write(bytes, 0, blockBytes, position)).bytesWritten;
    } catch (error) {
      // The disk has larger blocks, or the file system took the flag and cannot act on it.
      if (!hasCode(error, 'EINVAL')) throw error;
    } finally {
      fcntl(file.fd, F_SETFL, 0);
    }
  }
  while (written < bytes.length) {
    written += (await file.write(bytes, written, bytes.length - written, position + written)).bytesWritten;
  }
}

/** As `writeDirectly` from the file's start, for pieces of any size and alignment. */
export async function writeStreamDirectly(
  file: FileHandle,
  pieces: AsyncIterable<Uint8Array>,
): Promise<void> {
  const gathered = alignedBuffer(GATHERED_BYTES);
  let filled = 0;
  let position = 0;
  for await (let piece of pieces) {
    while (filled + piece.length >= GATHERED_BYTES) {
      gathered.set(piece.subarray(0, GATHERED_BYTES - filled), filled);
      piece = piece.subarray(GATHERED_BYTES - filled);
      await writeDirectly(file, gathered, position);
      position += GATHERED_BYTES;
      filled = 0;
    }
    gathered.set(piece, filled);
    filled += piece.length;
  }
  await writeDirectly(file, gathered.subarray(0, filled), position);
}

function misalignment(bytes: Uint8Array): number {
  return Number(koffi.address(bytes) % BigInt(BLOCK_BYTES));
}
