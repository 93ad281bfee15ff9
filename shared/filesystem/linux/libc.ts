import { getSystemErrorMap } from 'node:util';
import { koffi } from '../../native.js';
import { isAscii, type BytePath } from '../byte-path.js';

export const AT_SYMLINK_NOFOLLOW = 0x100;
export const AT_EMPTY_PATH = 0x1000;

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
