import { fstatSync, readSync, type Stats } from 'node:fs';
import { crc32 } from 'node:zlib';
import { MIB } from '../../../sdk/index.js';

/** A file up to this size is read whole, so that it can be read again if it changes. */
const WHOLE_LIMIT = 32 * MIB;
const PIECE_BYTES = MIB;
const ATTEMPTS = 4;

export interface Content {
  size: number;
  pieces: Iterable<Buffer>;
}

export const held = (bytes: Buffer): Content => ({ size: bytes.length, pieces: [bytes] });

/**
 * One version of an open file. The descriptor keeps it through a replacement by rename, and of a file
 * that only grows we take the part that was there. `onUnsteady` hears of one that is rewritten in place.
 */
export function readLiveFile(fd: number, stats: Stats, onUnsteady: () => void): Content {
  if (stats.size > WHOLE_LIMIT) return { size: stats.size, pieces: streamed(fd, stats, onUnsteady) };
  let before = stats;
  let earlier: Buffer | undefined;
  for (let attempt = 1; ; attempt++) {
    const bytes = readAt(fd, 0, before.size);
    const after = fstatSync(fd);
    if (bytes.length === before.size && isSame(before, after)) return held(bytes);
    const hasOnlyGrown =
      earlier && earlier.length < bytes.length && earlier.equals(bytes.subarray(0, earlier.length));
    if (hasOnlyGrown) return held(bytes);
    if (after.size > WHOLE_LIMIT) return readLiveFile(fd, after, onUnsteady);
    if (attempt === ATTEMPTS) {
      onUnsteady();
      return held(bytes);
    }
    [before, earlier] = [after, bytes];
  }
}

/** Shorter than `length` only where the file ends. */
export function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  while (filled < length) {
    const read = readSync(fd, bytes, filled, length - filled, position + filled);
    if (read === 0) break;
    filled += read;
  }
  return bytes.subarray(0, filled);
}

/** Not by ctime, which also changes when the file is replaced. */
export function isSame(before: Stats, after: Stats): boolean {
  return before.size === after.size && before.mtimeMs === after.mtimeMs;
}

function* streamed(fd: number, stats: Stats, onUnsteady: () => void): Generator<Buffer> {
  let checksum = 0;
  for (const piece of piecesOf(fd, stats.size)) {
    checksum = crc32(piece, checksum);
    yield piece;
  }
  const after = fstatSync(fd);
  if (isSame(stats, after)) return;
  let again = 0;
  for (const piece of piecesOf(fd, stats.size)) again = crc32(piece, again);
  if (again !== checksum || after.size < stats.size) onUnsteady();
}

/** The header has promised `size` bytes, so zeros stand in for what a file that shrank no longer has. */
function* piecesOf(fd: number, size: number): Generator<Buffer> {
  for (let position = 0; position < size; position += PIECE_BYTES) {
    const length = Math.min(PIECE_BYTES, size - position);
    const piece = readAt(fd, position, length);
    yield piece.length === length ? piece : Buffer.concat([piece], length);
  }
}
