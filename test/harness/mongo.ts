import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

function readOrEmpty(path: string) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The id of the live mongod that serves this state folder, if there is one. */
export function mongodOf(stateDir: string) {
  const pid = Number(readOrEmpty(join(stateDir, 'mongo/data/mongod.lock')));
  return pid && readOrEmpty(`/proc/${pid}/cmdline`).includes(stateDir) ? pid : undefined;
}

export async function killMongodOf(stateDir: string) {
  const pid = mongodOf(stateDir);
  if (pid === undefined) return;
  process.kill(pid, 'SIGKILL');
  while (mongodOf(stateDir) === pid) await sleep(20);
}
