import { declare } from '../../native.js';
import { checked, failedWith } from './libc.js';

const flock = declare('int flock(int fd, int operation)');
const LOCK_EX = 2;
const LOCK_NB = 4;

/** Locks an open file unless another has. The lock ends when the last copy of the descriptor closes. */
export function tryLock(fd: number): boolean {
  const result = flock(fd, LOCK_EX | LOCK_NB);
  return !failedWith(result, 'EAGAIN') && checked(result) === 0;
}
