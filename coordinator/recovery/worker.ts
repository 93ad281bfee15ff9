import { createReadStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { archive } from '../../shared/backup/archive.js';
import { hasCode, messageOf } from '../../shared/coded-error.js';
import { writeIndex } from '../../shared/repository/index-files.js';
import { initRepository, openRepository } from '../../shared/repository/repository.js';
import { sealSnapshot, storeSnapshot, type Figures } from '../../shared/repository/snapshots.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import { locking } from '../../shared/storage/views.js';
import { connectDatabase } from '../database/open.js';
import { openGuardedStorage } from '../storage/open.js';
import { serving } from '../threads/outcome.js';
import { openCopy } from './copy-format.js';
import { isDamage } from './damage.js';
import { dumpDatabase } from './dump.js';
import { deleteEndedVolumes, lockEndOf } from './volumes.js';

export interface CopyTask {
  mongoUrl: string;
  storageUrl: string;
  /** A folder of its own, which is emptied. */
  spool: string;
  volume: string;
  password: string;
  time: Date;
  locks: boolean;
  mayDelete: boolean;
}

/** After `damage`, the volume is of no use for further copies. */
export type CopyResult = { figures: Figures } | { damage: string };

export default serving(copyDatabase);

async function copyDatabase(task: CopyTask): Promise<CopyResult> {
  const { spool, volume, time } = task;
  const clearSpool = (): Promise<void> => rm(spool, { recursive: true, force: true });
  const { storage } = await openGuardedStorage(task.storageUrl);
  await clearSpool();
  await mkdir(spool, { mode: 0o700 });
  try {
    const database = await connectDatabase(task.mongoUrl);
    const files = await dumpDatabase(database, spool).finally(() => database.client.close());
    const lockedUntil = task.locks ? lockEndOf(volume) : undefined;
    const figures = await storeCopy(locking(withPrefix(storage, volume), lockedUntil), files, task);
    if (task.mayDelete) await deleteEndedVolumes(storage, volume, time);
    return { figures };
  } catch (error) {
    if (!isDamage(error)) throw error;
    return { damage: messageOf(error) };
  } finally {
    await clearSpool();
  }
}

async function storeCopy(storage: Storage, files: string[], task: CopyTask): Promise<Figures> {
  const { spool, password, time } = task;
  await initRepository(storage, password, { managed: true }).catch((error: unknown) => {
    if (!hasCode(error, 'repository_exists')) throw error;
  });
  const repository = await openRepository(storage, password);
  async function* read(name: string): AsyncGenerator<Uint8Array> {
    yield* createReadStream(join(spool, name));
  }
  const streams = files.map((name) => ({ name, data: read(name) }));
  const { packs, tree, paths, figures } = await archive(repository, { paths: [], streams });
  await writeIndex(repository, packs);
  // Older copies are deleted on the strength of this one, which also relies on packs that they stored.
  await openCopy(repository, tree);
  const snapshot = { time, tree, paths, figures, hostname: 'bkp-coordinator', complete: true };
  await storeSnapshot(repository, sealSnapshot(repository, snapshot));
  return figures;
}
