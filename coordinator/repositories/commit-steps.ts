import type { Growth } from '../../shared/backup/growth.js';
import { verifyCommit } from '../../shared/backup/verify-commit.js';
import { writeIndex } from '../../shared/repository/index-files.js';
import { keyOf } from '../../shared/repository/layout.js';
import { openRepository } from '../../shared/repository/repository.js';
import {
  sealSnapshot,
  storeSnapshot,
  type Figures,
  type NewSnapshot,
} from '../../shared/repository/snapshots.js';
import type { Storage } from '../../shared/storage/storage.js';
import { hiding, locking } from '../../shared/storage/views.js';
import type { Baseline, Churn } from '../anomaly/churn.js';
import { measureChurn } from '../anomaly/measure.js';
import { extendLocks } from '../maintenance/extension.js';
import type { Terms } from '../maintenance/terms.js';

export interface Sealed {
  id: string;
  sealed: Uint8Array;
}

/** A first commit, or the redo of one that is already recorded. */
export type CommitWork = {
  /** The job has other sources still to save. */
  moreToCome?: boolean;
} & (
  | {
      tree: string;
      previousTree: string | undefined;
      baseline?: Baseline;
      draft: Omit<NewSnapshot, 'figures' | 'tree'>;
    }
  | { tree: string; recorded: Sealed }
);

export interface Verified extends Sealed {
  figures: Figures;
  growth: Growth;
  churn?: Churn;
}

/** Resolves if the snapshot may be written. */
export type MayWrite = (verified: Verified) => Promise<void>;

export interface Written {
  /** Of the packs, indexes and snapshot that it made part of the repository. */
  keys: string[];
  /** The size of the indexes and the snapshot. */
  bytes: number;
}

/** The storage side of a commit: verify, ask, lock the new packs, write the index, write the snapshot. */
export async function writeCommit(
  storage: Storage,
  password: string,
  { work, terms: { lockedUntil, offLimits } }: { work: CommitWork; terms: Terms },
  mayWrite: MayWrite,
): Promise<Written> {
  const repository = await openRepository(locking(hiding(storage, offLimits), lockedUntil), password);
  const { figures, growth, packs, reader, needed } = await verifyCommit(repository, work);
  const baseline = 'recorded' in work ? undefined : work.baseline;
  const churn = baseline && (await measureChurn(reader, baseline, work.tree, needed));
  const { id, sealed } =
    'recorded' in work
      ? work.recorded
      : sealSnapshot(repository, { ...work.draft, tree: work.tree, figures });
  await mayWrite({ id, sealed, figures, growth, churn });

  // They were locked when they were signed, which may have been before the last step.
  const packKeys = packs.map((pack) => keyOf('data', pack.id));
  if (lockedUntil) await extendLocks(storage, packKeys, lockedUntil);
  const indexes = await writeIndex(repository, packs);
  await storeSnapshot(repository, { id, sealed: Buffer.from(sealed) });
  return {
    keys: [...packKeys, ...indexes.map(({ key }) => key), keyOf('snapshots', id)],
    bytes: indexes.reduce((sum, { size }) => sum + size, sealed.length),
  };
}
