import { writeFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { declare } from '../../native.js';

const setpriority = declare('int setpriority(int which, int who, int nice)');
const syscall = declare('long syscall(long number, long which, long who, long value)');
/** The C library has no function for `ioprio_set`. `ioprio_get` has the next number. */
const IOPRIO_SET = { x64: 251, ia32: 289, arm: 314, ppc64: 273, s390x: 282 }[process.arch as string] ?? 30;
const PRIO_PGRP = 1;
const IOPRIO_WHO_PROCESS = 1;
const IOPRIO_WHO_PGRP = 2;

/** About a tenth of a core that others want too. */
const LOW_NICE = 10;
/** The last level of the best-effort class. The idle class can wait for minutes, while a source is paused. */
const LOW_IO = (2 << 13) | 7;

export interface Priority {
  nice: number;
  io: number;
}

export function currentPriority(): Priority {
  return { nice: getPriority(), io: Math.max(0, syscall(IOPRIO_SET + 1, IOPRIO_WHO_PROCESS, 0, 0)) };
}

/** Low, or as it is if that is lower. */
export function lowered({ nice, io }: Priority): Priority {
  return { nice: Math.max(nice, LOW_NICE), io: Math.max(io, LOW_IO) };
}

/**
 * For all threads of this process group, and whatever they start later. What the system refuses stays
 * as it is: only root can lower a nice value again.
 */
export function setGroupPriority({ nice, io }: Priority): void {
  setpriority(PRIO_PGRP, 0, nice);
  syscall(IOPRIO_SET, IOPRIO_WHO_PGRP, 0, io);
  setSessionNice(process.pid, nice);
}

/** For a child that leads a session of its own. */
export function passPriorityToSession(pid: number): void {
  const nice = getPriority();
  if (nice > 0) setSessionNice(pid, nice);
}

/** Many kernels share the CPU between sessions first, and heed a thread's nice value only within its session. */
function setSessionNice(pid: number, nice: number): void {
  try {
    writeFileSync(`/proc/${pid}/autogroup`, String(nice), { flag: 'r+' });
  } catch {
    // This kernel does not, or the process has ended.
  }
}
