import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import type { Growth } from '../../shared/backup/growth.js';
import { verifyCommit } from '../../shared/backup/verify-commit.js';
import { BkpError } from '../../shared/coded-error.js';
import { writeIndex } from '../../shared/repository/index-files.js';
import { openRepository } from '../../shared/repository/repository.js';
import {
  sealSnapshot,
  storeSnapshot,
  type Figures,
  type NewSnapshot,
} from '../../shared/repository/snapshots.js';
import { openStorage } from '../../shared/storage/open.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import { errors } from '../errors.js';

export interface Sealed {
  id: string;
  sealed: Uint8Array;
}

/** A first commit, or the redo of one that is already recorded. */
export type CommitWork =
  | { tree: string; previousTree: string | undefined; draft: Omit<NewSnapshot, 'figures' | 'tree'> }
  | { tree: string; recorded: Sealed };

export interface CommitTask {
  storageUrl: string;
  prefix: string;
  password: string;
  work: CommitWork;
  /** Carries a `Verified` to the main thread, and back whether MongoDB has recorded it. */
  port: MessagePort;
}

export interface Verified extends Sealed {
  figures: Figures;
  growth: Growth;
}

/** An error loses its own fields between threads, so ours travel as a result. */
export type CommitFailure = Pick<BkpError, 'code' | 'message' | 'permanent'>;

/** `bytesWritten` is the size of the index and the snapshot. */
export type CommitResult = { bytesWritten: number } | CommitFailure;

let storage: Storage | undefined;

export default async function runCommit(task: CommitTask): Promise<CommitResult> {
  try {
    return { bytesWritten: await commit(task) };
  } catch (error) {
    if (!(error instanceof BkpError)) throw error;
    return { code: error.code, message: error.message, permanent: error.permanent };
  }
}

async function commit({ storageUrl, prefix, password, work, port }: CommitTask): Promise<number> {
  storage ??= await openStorage(storageUrl);
  const repository = await openRepository(withPrefix(storage, prefix), password);
  const { figures, growth, packs } = await verifyCommit(repository, work);

  let snapshot: Sealed;
  if ('recorded' in work) {
    snapshot = work.recorded;
  } else {
    snapshot = sealSnapshot(repository, { ...work.draft, tree: work.tree, figures });
    port.postMessage({ ...snapshot, figures, growth } satisfies Verified);
    const [isRecorded] = (await once(port, 'message')) as [boolean];
    if (!isRecorded) throw errors.lease_lost();
  }

  const indexBytes = await writeIndex(repository, packs);
  await storeSnapshot(repository, { id: snapshot.id, sealed: Buffer.from(snapshot.sealed) });
  return indexBytes + snapshot.sealed.length;
}
