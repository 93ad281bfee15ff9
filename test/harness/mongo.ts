import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { startPrivateMongod } from '../../coordinator/database/mongod/start.js';
import { Teardown } from '../../coordinator/teardown.js';
import { tool } from './programs.js';
import { makeScratchFolder, removeFolder } from './scratch.js';

export const silentLog = pino({ level: 'silent' });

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

/** A real mongod in a scratch folder, for coordinators that run inside the test's process. */
export async function startMongo() {
  const stateDir = makeScratchFolder();
  const teardown = new Teardown(silentLog);
  const url = await startPrivateMongod({ stateDir, mongod: tool('mongod') }, silentLog, teardown);
  return {
    urlOf: (database: string) => url.replace('/?', `/${database}?`),
    async stop() {
      await killMongodOf(stateDir);
      await teardown.run();
      removeFolder(stateDir);
    },
  };
}
