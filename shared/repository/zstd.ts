import { createRequire } from 'node:module';
import type * as Binding from 'zstd-napi/binding.js';
import { KIB } from '../sizes.js';

// Every thread loads this, and `require` takes a third of the time of `import`.
const zstd = createRequire(import.meta.url)('zstd-napi/binding.js') as typeof Binding;

/**
 * Against level 3, level 2 stores 3% more and takes a sixth less time. Level 1 saves another twelfth, and costs
 * 1% on small blobs but 6% on large binaries.
 */
function levelFor(length: number): number {
  return length <= 128 * KIB ? 1 : 2;
}

const compressor = new zstd.CCtx();
const decompressor = new zstd.DCtx();

export const compressBound: (length: number) => number = zstd.compressBound;

/** Returns the part of `into` that it filled. */
export function compress(
  plain: Uint8Array,
  into: Buffer = Buffer.allocUnsafe(compressBound(plain.length)),
): Buffer {
  return into.subarray(0, compressor.compress(into, plain, levelFor(plain.length)));
}

/** Fills `into` exactly, or throws. Its length is what bounds a decompression bomb. */
export function decompress(compressed: Uint8Array, into: Buffer): Buffer {
  if (decompressor.decompress(into, compressed) !== into.length) throw new Error('it is shorter than stated');
  return into;
}

/** For data whose length nothing else gives. It throws, rather than inflate more than `most` bytes. */
export function decompressAtMost(compressed: Uint8Array, most: number): Buffer {
  const tooLarge = (): Error => new Error(`it inflates to more than ${most} bytes`);
  const stated = zstd.getFrameContentSize(compressed);
  if (stated !== null) {
    if (stated > most) throw tooLarge();
    return decompress(compressed, Buffer.allocUnsafe(stated));
  }
  const stream = new zstd.DCtx();
  const pieces: Buffer[] = [];
  for (let length = 0; length <= most;) {
    const piece = Buffer.allocUnsafe(zstd.dStreamOutSize());
    const [wanted, produced, consumed] = stream.decompressStream(piece, compressed);
    pieces.push(piece.subarray(0, produced));
    length += produced;
    compressed = compressed.subarray(consumed);
    if (wanted === 0 && length <= most) return Buffer.concat(pieces);
    if (produced === 0 && consumed === 0) throw new Error('it is cut short');
  }
  throw tooLarge();
}
