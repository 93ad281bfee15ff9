import { createRequire } from 'node:module';
import type * as Binding from 'zstd-napi/binding.js';

// Every thread loads this, and `require` takes a third of the time of `import`.
const zstd = createRequire(import.meta.url)('zstd-napi/binding.js') as typeof Binding;

/** Against level 3, it stores 3% more and takes a sixth less time. Level 1 stores 9% more of binaries. */
const LEVEL = 2;

const compressor = new zstd.CCtx();
const decompressor = new zstd.DCtx();

export const compressBound: (length: number) => number = zstd.compressBound;

/** Returns the part of `into` that it filled. */
export function compress(
  plain: Uint8Array,
  into: Buffer = Buffer.allocUnsafe(compressBound(plain.length)),
): Buffer {
  return into.subarray(0, compressor.compress(into, plain, LEVEL));
}

/** Fills `into` exactly, or throws. Its length is what bounds a decompression bomb. */
export function decompress(compressed: Uint8Array, into: Buffer): Buffer {
  if (decompressor.decompress(into, compressed) !== into.length) throw new Error('it is shorter than stated');
  return into;
}
