import { createRequire } from 'node:module';
import type { default as Koffi, KoffiFunc } from 'koffi';

// Every thread loads this, and `require` takes half the time of `import`.
export const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;

const loadedCode = koffi.load(null);

export type Argument = number | bigint | string | ArrayBufferView | null;
export type NativeCall<Result = number> = (...args: Argument[]) => Result;

/** A C function that is already in this process: from the C library, or from Node's own OpenSSL. */
export function declare<Result = number>(prototype: string): NativeCall<Result> {
  return loadedCode.func(prototype);
}

/** As `declare`, for a call that waits. It runs on another thread, so its `errno` is not to be had. */
export function declareWaiting(prototype: string): (...args: Argument[]) => Promise<number> {
  const call = loadedCode.func(prototype) as KoffiFunc<NativeCall>;
  return (...args) =>
    new Promise((resolve, reject) =>
      call.async(...args, (error: Error | null, result) => (error ? reject(error) : resolve(result))),
    );
}
