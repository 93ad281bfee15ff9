import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { MINUTE } from '../../../shared/clock.js';
import { hasCode } from '../../../shared/coded-error.js';
import type { Logger } from '../../../shared/log.js';

/** How long a mongod may take to stop before it is killed. Its journal makes that safe. */
export const STOP_PATIENCE = MINUTE;

/** Stops the mongod that a killed coordinator left on `dataDir`. Call it only with the folder's lock held. */
export async function stopOrphan(dataDir: string, log: Logger): Promise<void> {
  const pid = Number(await readFile(join(dataDir, 'mongod.lock'), 'utf8').catch(() => ''));
  // After a reboot the id may belong to anything, so it must also be serving this very folder.
  const isAlive = async (): Promise<boolean> => (await commandLineOf(pid)).includes(`--dbpath ${dataDir} `);
  if (!(pid > 0) || !(await isAlive())) return;

  log.warn({ mongod_pid: pid }, 'Stopping the mongod that an earlier coordinator left behind');
  send(pid, 'SIGTERM');
  const deadline = performance.now() + STOP_PATIENCE;
  while (await isAlive()) {
    if (performance.now() > deadline) send(pid, 'SIGKILL');
    await sleep(50);
  }
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

/** Empty if there is no such process. Slim Linux images have no `ps`, and other systems no `/proc`. */
async function commandLineOf(pid: number): Promise<string> {
  try {
    if (process.platform === 'linux') {
      return (await readFile(`/proc/${pid}/cmdline`, 'utf8')).replaceAll('\0', ' ');
    }
    return (await promisify(execFile)('ps', ['-ww', '-o', 'args=', '-p', String(pid)])).stdout;
  } catch {
    return '';
  }
}
