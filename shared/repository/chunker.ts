import { hkdfSync } from 'node:crypto';
import { KIB, MIB } from '../sizes.js';
import { idOf, type Id } from './layout.js';

// Where chunks are cut is part of the stored format: moving the cuts makes every device upload again.

export const MIN_CHUNK_BYTES = 768 * KIB;
export const MAX_CHUNK_BYTES = 4 * MIB;
/** Past the minimum, one position in 2^18 is a cut, so chunks average 1 MiB. */
const CUT_MASK = -1 << (32 - 18);
/** Each step shifts the hash by a bit, so it depends on this many bytes and no more. */
const WINDOW_BYTES = 32;

const ZERO_CHUNK = Buffer.alloc(MIN_CHUNK_BYTES);
let zeroId: Id | undefined;

/** Holes and blank space become this one chunk, which need not be scanned, hashed or fetched. */
export function isZeroChunk(chunk: Uint8Array): boolean {
  return chunk.length === MIN_CHUNK_BYTES && ZERO_CHUNK.equals(chunk);
}

export function zeroChunkId(): Id {
  return (zeroId ??= idOf(ZERO_CHUNK));
}

/** Cuts by content with a gear hash. Its table is secret, so chunk sizes do not give known files away. */
export class Chunker {
  private readonly gear: Int32Array;

  constructor(repositoryKey: Uint8Array) {
    const table = Buffer.from(hkdfSync('sha256', repositoryKey, '', 'bkp chunker 1', 256 * 4));
    this.gear = Int32Array.from({ length: 256 }, (_, byte) => table.readInt32LE(byte * 4));
  }

  /** The whole chunks in `data`. Unless the data `ends` here, what follows them needs more to be cut. */
  cut(data: Uint8Array, ends: boolean): Uint8Array[] {
    const chunks: Uint8Array[] = [];
    for (let start = 0; start < data.length;) {
      const end = this.findCut(data, start) ?? (ends ? data.length : undefined);
      if (end === undefined) break;
      chunks.push(data.subarray(start, end));
      start = end;
    }
    return chunks;
  }

  private findCut(data: Uint8Array, start: number): number | undefined {
    const earliest = start + MIN_CHUNK_BYTES;
    if (earliest > data.length) return undefined;
    if (isZeroChunk(data.subarray(start, earliest))) return earliest;

    const { gear } = this;
    const latest = Math.min(start + MAX_CHUNK_BYTES, data.length);
    let hash = 0;
    let at = earliest - WINDOW_BYTES;
    while (at < earliest) hash = ((hash << 1) + gear[data[at++]!]!) | 0;
    // Four bytes from one read, which is 40% faster. The last few take the loop below.
    const words = new DataView(data.buffer, data.byteOffset, data.length);
    for (; at + 4 <= latest; at += 4) {
      const word = words.getInt32(at, true);
      hash = ((hash << 1) + gear[word & 255]!) | 0;
      if ((hash & CUT_MASK) === 0) return at + 1;
      hash = ((hash << 1) + gear[(word >>> 8) & 255]!) | 0;
      if ((hash & CUT_MASK) === 0) return at + 2;
      hash = ((hash << 1) + gear[(word >>> 16) & 255]!) | 0;
      if ((hash & CUT_MASK) === 0) return at + 3;
      hash = ((hash << 1) + gear[word >>> 24]!) | 0;
      if ((hash & CUT_MASK) === 0) return at + 4;
    }
    while (at < latest) {
      hash = ((hash << 1) + gear[data[at++]!]!) | 0;
      if ((hash & CUT_MASK) === 0) return at;
    }
    return latest === start + MAX_CHUNK_BYTES ? latest : undefined;
  }
}
