import { chmod, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MongoClient } from 'mongodb';
import { MINUTE } from '../../../shared/clock.js';
import { hasCode, messageOf } from '../../../shared/coded-error.js';
import { makeFolderDurably } from '../../../shared/filesystem/publish.js';
import type { Logger } from '../../../shared/log.js';
import { errors } from '../../errors.js';
import { repeat } from '../../repeat.js';
import type { Settings } from '../../settings.js';
import type { Teardown } from '../../teardown.js';
import { locateMongod } from './locate.js';
import { rotateIfLarge } from './log.js';
import { STOP_PATIENCE, stopOrphan } from './orphan.js';
import { answers, lockBySocket, shortPathTo } from './sockets.js';
import { Supervisor } from './supervisor.js';

const REPLICA_SET = 'bkp';
/** Relative to mongod's working folder, so the member's address is short, and survives a move of that folder. */
const SOCKET = './mongod.sock';
const LOG = 'mongod.log';
const START_PATIENCE = 5 * MINUTE;
const ALREADY_INITIALIZED = '23';

/** Starts a one-member replica set that only this user can reach, and gives its URL. */
export async function startPrivateMongod(
  { stateDir, mongod }: Pick<Settings, 'stateDir' | 'mongod'>,
  log: Logger,
  teardown: Teardown,
): Promise<string> {
  const folder = join(await realpath(stateDir), 'mongo');
  const dataDir = join(folder, 'data');
  await makeFolderDurably(dataDir);
  // The folder's mode is the database's only access control.
  await chmod(folder, 0o700);
  const sockets = await shortPathTo(folder, teardown);
  if (!(await lockBySocket(join(sockets, 'owner.sock'), teardown))) throw errors.state_dir_in_use(stateDir);

  const stopping = new AbortController();
  const { signal } = stopping;
  teardown.add(() => stopping.abort());
  const program = await locateMongod({ setting: mongod, folder, log, signal });
  await stopOrphan(dataDir, log);
  signal.throwIfAborted();
  const supervisor = new Supervisor({ program, args: argumentsFor(dataDir), cwd: folder }, log);
  teardown.add(() => supervisor.stop(STOP_PATIENCE), 2 * STOP_PATIENCE);

  void supervisor.ended.then((cause) => stopping.abort(new Error(cause)));
  const socket = join(sockets, SOCKET);
  const url = `mongodb://${encodeURIComponent(socket)}/?directConnection=true`;
  try {
    await untilPrimary(socket, url, signal);
  } catch (error) {
    throw errors.mongod_failed(messageOf(signal.reason ?? error), join(folder, LOG));
  }
  supervisor.keepAlive();
  teardown.add(repeat("Rotating mongod's log", MINUTE, log, () => rotateIfLarge(join(folder, LOG))));
  return url;
}

function argumentsFor(dataDir: string): string[] {
  return [
    ['--dbpath', dataDir],
    ['--replSet', REPLICA_SET],
    ['--bind_ip', SOCKET, '--nounixsocket'],
    ['--wiredTigerCacheSizeGB', '0.25'],
    ['--oplogSize', '64'],
    ['--logpath', LOG, '--logappend', '--quiet'],
    // By default it waits 15 s for clients to move to other members, and there are none.
    ['--setParameter', 'shutdownTimeoutMillisForSignaledShutdown=0'],
    ['--setParameter', 'diagnosticDataCollectionEnabled=false'],
  ].flat();
}

async function untilPrimary(socket: string, url: string, signal: AbortSignal): Promise<void> {
  const deadline = performance.now() + START_PATIENCE;
  const pause = async (): Promise<void> => {
    if (performance.now() > deadline) throw new Error('it did not become ready in time');
    await sleep(50, undefined, { signal });
  };

  while (!(await answers(socket))) await pause();
  const client = new MongoClient(url, { serverSelectionTimeoutMS: START_PATIENCE });
  const close = (): void => void client.close();
  signal.addEventListener('abort', close);
  try {
    const admin = client.db('admin');
    await admin
      .command({ replSetInitiate: { _id: REPLICA_SET, members: [{ _id: 0, host: SOCKET }] } })
      .catch((error: unknown) => {
        if (!hasCode(error, ALREADY_INITIALIZED)) throw error;
      });
    while (!(await admin.command({ hello: 1 })).isWritablePrimary) await pause();
  } finally {
    signal.removeEventListener('abort', close);
    await client.close();
  }
}
