import { readlinkSync } from 'node:fs';
import { allProcesses } from '../harness/processes.js';

/** Signals those of the processes that are still there, and says whether there were any. */
export function signal(pids: number[], name: NodeJS.Signals) {
  const reached = pids.filter((pid) => {
    try {
      return process.kill(pid, name);
    } catch {
      return false;
    }
  });
  return reached.length > 0;
}

/** The other processes in this one's network namespace, which are all of its making. */
export function neighbours() {
  const networkOf = (pid: number) => {
    try {
      return readlinkSync(`/proc/${pid}/ns/net`);
    } catch {
      return undefined;
    }
  };
  const ours = networkOf(process.pid);
  return allProcesses().filter((pid) => pid !== process.pid && networkOf(pid) === ours);
}
