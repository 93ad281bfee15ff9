import { declare } from '../../native.js';
import { checked } from './libc.js';

const pipe2 = declare('int pipe2(void *ends, int flags)');
const O_CLOEXEC = 0o2000000;

/** A real pipe. Node gives a child sockets instead, on which opening `/dev/stdout` fails. */
export function openPipe(): { read: number; write: number } {
  const ends = new Int32Array(2);
  checked(pipe2(ends, O_CLOEXEC));
  return { read: ends[0]!, write: ends[1]! };
}
