import { errors } from '../errors.js';
import { keyOf, shortId, type Id } from '../repository/layout.js';
import { withReadLock, withWriteLock } from '../repository/lock.js';
import type { Repository } from '../repository/repository.js';
import { findSnapshot, findSnapshotId, listSnapshots, type Snapshot } from '../repository/snapshots.js';
import { NEWEST_COMPLETE, planRetention, type Verdict } from '../retention/plan.js';
import { keepsNothing, type Retention } from '../retention/policy.js';
import { removeAll } from './remove.js';

export interface ForgetOptions {
  /** Either these, each `latest` or the start of an id, or a policy that keeps something. */
  snapshots: string[];
  policy: Retention;
  /** Lets a source's newest complete snapshot be forgotten by name. */
  evenNewest?: boolean;
  dryRun?: boolean;
}

export interface ForgetResult {
  verdicts: Verdict<Snapshot & { source: string }>[];
  /** Includes those that were named and cannot be read, which have no verdict. */
  removed: Id[];
  /** Those that storage would not let go of yet. */
  locked: Id[];
}

/** Removes snapshots from a repository that has no coordinator. Their data stays until a prune. */
export async function forget(repository: Repository, options: ForgetOptions): Promise<ForgetResult> {
  const byName = options.snapshots.length > 0;
  if (byName && !keepsNothing(options.policy)) throw errors.forget_ambiguous();
  if (!byName && keepsNothing(options.policy)) throw errors.forget_nothing_asked();
  if (options.dryRun) return withReadLock(repository, () => plan(repository, options));

  return withWriteLock(repository, { exclusive: true }, async (lock) => {
    const { verdicts, removed } = await plan(repository, options);
    await lock.confirm();
    const stayed = new Set(
      await removeAll(
        repository.storage,
        removed.map((id) => keyOf('snapshots', id)),
      ),
    );
    const isLocked = (id: Id): boolean => stayed.has(keyOf('snapshots', id));
    return { verdicts, removed: removed.filter((id) => !isLocked(id)), locked: removed.filter(isLocked) };
  });
}

async function plan(
  repository: Repository,
  { snapshots: references, policy, evenNewest }: ForgetOptions,
): Promise<ForgetResult> {
  const named = new Set<Id>();
  for (const reference of references) {
    const isLatest = reference.toLowerCase() === 'latest';
    named.add(
      isLatest ? (await findSnapshot(repository, reference)).id : await findSnapshotId(repository, reference),
    );
  }
  const snapshots = await listSnapshots(repository, (damage) => {
    // Rules would count wrongly without it. By name is how a damaged one is got rid of.
    if (named.size === 0) throw errors.prune_stopped(damage);
  });
  const candidates = snapshots.map((snapshot) => ({ ...snapshot, source: sourceOf(snapshot) }));
  const verdicts = planRetention(candidates, policy, new Date());
  if (named.size === 0) {
    const removed = verdicts.filter(({ reasons }) => reasons.length === 0).map(({ snapshot }) => snapshot.id);
    return { verdicts, removed, locked: [] };
  }

  const chosen = verdicts.filter(({ snapshot }) => named.has(snapshot.id));
  const newest = chosen.find(({ reasons }) => reasons.includes(NEWEST_COMPLETE));
  if (newest && !evenNewest) throw errors.forget_newest(shortId(newest.snapshot.id));
  return {
    verdicts: chosen.map(({ snapshot }) => ({ snapshot, reasons: [] })),
    removed: [...named],
    locked: [],
  };
}

/** As restic groups them: by host and paths. A plugin's snapshots have their source's name instead. */
function sourceOf({ hostname, source, paths }: Snapshot): string {
  return `${hostname}: ${source ?? JSON.stringify(paths.toSorted())}`;
}
