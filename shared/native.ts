import { createRequire } from 'node:module';
import type Koffi from 'koffi';

// Every thread loads this, and `require` takes half the time of `import`.
export const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;

const loadedCode = koffi.load(null);

export type Argument = number | bigint | string | ArrayBufferView | null;
export type NativeCall<Result = number> = (...args: Argument[]) => Result;

/** A C function that is already in this process: from the C library, or from Node's own OpenSSL. */
export function declare<Result = number>(prototype: string): NativeCall<Result> {
  return loadedCode.func(prototype);
}
