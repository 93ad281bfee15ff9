import { createRequire } from 'node:module';
import { getSystemErrorMap } from 'node:util';
import type Koffi from 'koffi';
import { isAscii, type BytePath } from '../byte-path.js';

// Every thread loads this, and `require` takes half the time of `import`.
export const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;

const libc = koffi.load(null);

export type Argument = number | bigint | string | ArrayBufferView | null;
export type SystemCall = (...args: Argument[]) => number;

export const AT_SYMLINK_NOFOLLOW = 0x100;
export const AT_EMPTY_PATH = 0x1000;

export function declare(prototype: string): SystemCall {
  return libc.func(prototype);
}

/** Passes a call's result on, or throws its error the way Node's own calls do. */
export function checked(result: number): number {
  if (result >= 0) return result;
  const errno = koffi.errno();
  const [nodeCode, message] = getSystemErrorMap().get(-errno) ?? [];
  const code = nodeCode ?? Object.entries(koffi.os.errno).find(([, value]) => value === errno)?.[0];
  throw Object.assign(new Error(message ?? `system error ${code ?? errno}`), { code });
}

export function failedWith(result: number, code: string): boolean {
  return result < 0 && koffi.errno() === koffi.os.errno[code];
}

/** koffi would encode a string as UTF-8, which is right for ASCII only. */
export function cString(path: BytePath): string | Buffer {
  return isAscii(path) ? path : Buffer.from(`${path}\0`, 'latin1');
}

/** A path that leads to exactly what `fd` has open, even a symlink. */
export function pathOfHandle(fd: number): string {
  return `/proc/self/fd/${fd}`;
}
