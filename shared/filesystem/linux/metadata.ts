import { declare, type Argument, type NativeCall } from '../../native.js';
import { fromBytes, type BytePath } from '../byte-path.js';
import type { ExtendedAttribute } from '../entry.js';
import type { ExactTime } from '../timestamp.js';
import { checked, cString, failedWith, pathOfHandle } from './libc.js';

/** Joins a call's `f` form with its path form, which serves the handles that the `f` form refuses. */
function onAnyHandle(returns: string, name: string, parameters: string): NativeCall {
  const byHandle = declare(`${returns} f${name}(int, ${parameters})`);
  const byPath = declare(`${returns} ${name}(const char *, ${parameters})`);
  return (fd: Argument, ...rest: Argument[]) => {
    const result = byHandle(fd, ...rest);
    return failedWith(result, 'EBADF') ? byPath(pathOfHandle(fd as number), ...rest) : result;
  };
}

const chown = onAnyHandle('int', 'chown', 'uint32_t, uint32_t');
const chmod = onAnyHandle('int', 'chmod', 'uint32_t');
const listxattr = onAnyHandle('intptr_t', 'listxattr', 'void *, size_t');
const getxattr = onAnyHandle('intptr_t', 'getxattr', 'const char *, void *, size_t');
const setxattr = onAnyHandle('int', 'setxattr', 'const char *, void *, size_t, int');
const removexattr = onAnyHandle('int', 'removexattr', 'const char *');
const futimens = declare('int futimens(int, void *)');
const utimensat = declare('int utimensat(int, const char *, void *, int)');

/** Of one entry. No reader would take a node with much more. */
const MAX_ATTRIBUTE_BYTES = 64 * 1024 * 1024;
/** The kernel's limit, both on a value and on the list of names. */
const attributeBytes = Buffer.allocUnsafeSlow(64 * 1024);
const times = new BigInt64Array(4);

export function setOwner(fd: number, uid: number, gid: number): void {
  checked(chown(fd, uid, gid));
}

export function setMode(fd: number, mode: number): void {
  checked(chmod(fd, mode));
}

export function setTimes(fd: number, accessed: ExactTime, modified: ExactTime): void {
  times[0] = BigInt(accessed.seconds);
  times[1] = BigInt(accessed.nanoseconds);
  times[2] = BigInt(modified.seconds);
  times[3] = BigInt(modified.nanoseconds);
  const result = futimens(fd, times);
  checked(failedWith(result, 'EBADF') ? utimensat(0, pathOfHandle(fd), times, 0) : result);
}

/** In name order, so that equal attributes give equal trees. */
export function readAttributes(fd: number): ExtendedAttribute[] {
  // Asking for the size first spares the kernel a 64 KiB allocation for the usual file, which has none.
  const size = listxattr(fd, null, 0);
  if (failedWith(size, 'EOPNOTSUPP') || checked(size) === 0) return [];
  const list = attributeBytes.subarray(0, checked(listxattr(fd, attributeBytes, attributeBytes.length)));
  const names = fromBytes(list).split('\0').slice(0, -1).sort() as BytePath[];
  let room = MAX_ATTRIBUTE_BYTES;
  return names.flatMap((name) => {
    const length = getxattr(fd, cString(name), attributeBytes, attributeBytes.length);
    if (failedWith(length, 'ENODATA')) return [];
    if ((room -= length) < 0) throw new Error('its extended attributes are larger than the limit of 64 MiB');
    return [{ name, value: attributeBytes.toString('base64', 0, checked(length)) }];
  });
}

export function setAttribute(fd: number, { name, value }: ExtendedAttribute): void {
  const bytes = Buffer.from(value, 'base64');
  checked(setxattr(fd, cString(name), bytes, bytes.length, 0));
}

export function removeAttribute(fd: number, name: BytePath): void {
  checked(removexattr(fd, cString(name)));
}
