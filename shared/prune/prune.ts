import { withVerifiers } from '../check/verifiers.js';
import { errors } from '../errors.js';
import { keyOf, type Id } from '../repository/layout.js';
import { withReadLock, withWriteLock } from '../repository/lock.js';
import type { Repository } from '../repository/repository.js';
import { listSnapshots } from '../repository/snapshots.js';
import { listUnsound } from '../repository/unsound.js';
import { planRepack, sum } from './plan.js';
import { reindex } from './reindex.js';
import { removeAll, removeIndexesAndPacks } from './remove.js';
import { repack } from './repack.js';
import { surveyPacks, type PackUse, type Survey, type SurveyOptions } from './survey.js';

export interface PruneOptions {
  dryRun?: boolean;
  /** For a dry run: snapshots to treat as already forgotten. */
  forgotten?: Id[];
  signal?: AbortSignal;
  onProgress?: (progress: { bytes: number; bytesTotal: number }) => void;
}

export interface PruneResult {
  packsRemoved: number;
  packsRepacked: number;
  bytesFreed: number;
  bytesRemaining: number;
  /** Objects that storage would not let go of yet. */
  locked: number;
}

/** Frees the space that no snapshot needs, in a repository that has no coordinator. */
export async function prune(repository: Repository, options: PruneOptions = {}): Promise<PruneResult> {
  if (options.dryRun) {
    return withReadLock(repository, async () =>
      estimate(await survey(repository, await neededTrees(repository, options), options)),
    );
  }
  return withWriteLock(repository, { exclusive: true }, async (lock) => {
    const roots = await neededTrees(repository, options);
    let found = await survey(repository, roots, options);
    const before = sum(found.packs.values(), (pack) => pack.size);
    const moving = planRepack([...found.packs.values()], Infinity);
    if (moving.length > 0) {
      const { signal } = options;
      found = await withVerifiers(repository, async (verifiers) => {
        await repack(found, moving, { signal, onCopied: progressOf(moving, options) });
        return survey(repository, roots, { signal, verifiers, after: found });
      });
    }

    const { storage } = repository;
    const packs = [...found.packs.values()];
    const stay = new Set(packs.filter((pack) => pack.liveBytes > 0).map(({ id }) => id));
    const superseded = await reindex(found, stay);
    const dead = packs.filter(({ id }) => !stay.has(id));
    // A snapshot or an index that a power cut brought back would point at what goes now.
    for (const folder of ['snapshots/', 'index/']) await storage.flush?.(folder);
    options.signal?.throwIfAborted();
    await lock.confirm();
    const keys = [...superseded.map((id) => keyOf('index', id)), ...dead.map(({ id }) => keyOf('data', id))];
    const locked = new Set(await removeIndexesAndPacks(storage, found.inventory, keys));

    const removed = dead.filter(({ id }) => !locked.has(keyOf('data', id)));
    const unsound = await listUnsound(repository);
    await removeAll(
      storage,
      removed.filter(({ id }) => unsound.has(keyOf('data', id))).map(({ id }) => keyOf('unsound', id)),
    );
    const bytesRemaining = sum(packs, (pack) => pack.size) - sum(removed, (pack) => pack.size);
    const bytesFreed = Math.max(0, before - bytesRemaining);
    return {
      packsRemoved: removed.length,
      packsRepacked: moving.length,
      bytesFreed,
      bytesRemaining,
      locked: locked.size,
    };
  });
}

async function neededTrees(repository: Repository, { dryRun, forgotten = [] }: PruneOptions): Promise<Id[]> {
  const snapshots = await listSnapshots(repository, (damage) => {
    throw errors.prune_stopped(`${damage} Forget it by its id, if it is beyond repair.`);
  });
  // More likely a folder that has gone astray than a wish to empty the repository.
  if (snapshots.length === 0) throw errors.prune_stopped('It has no snapshots, so everything would go.');
  const ignored = new Set(dryRun ? forgotten : []);
  return snapshots.filter(({ id }) => !ignored.has(id)).map(({ tree }) => tree);
}

async function survey(repository: Repository, roots: Id[], options: SurveyOptions): Promise<Survey> {
  return surveyPacks(repository, roots, { ...options, unsound: await listUnsound(repository) });
}

function estimate(found: Survey): PruneResult {
  const packs = [...found.packs.values()];
  const moving = planRepack(packs, Infinity);
  const going = [...moving, ...packs.filter((pack) => pack.liveBytes === 0)];
  const bytesFreed = sum(going, (pack) => pack.size - pack.liveBytes);
  const bytesRemaining = sum(packs, (pack) => pack.size) - bytesFreed;
  return { packsRemoved: going.length, packsRepacked: moving.length, bytesFreed, bytesRemaining, locked: 0 };
}

function progressOf(moving: PackUse[], { onProgress }: PruneOptions): (copied: number) => void {
  const bytesTotal = sum(moving, (pack) => pack.liveBytes);
  let bytes = 0;
  return (copied) => onProgress?.({ bytes: (bytes += copied), bytesTotal });
}
