import { messageOf } from '../../shared/coded-error.js';
import { errors } from '../../shared/errors.js';
import { planRepack } from '../../shared/prune/plan.js';
import { reindex } from '../../shared/prune/reindex.js';
import { removeAll, removeIndexesAndPacks } from '../../shared/prune/remove.js';
import { repack } from '../../shared/prune/repack.js';
import { surveyPacks, type Survey } from '../../shared/prune/survey.js';
import { confirmDamage } from '../../shared/repository/damage.js';
import { CONFIG_KEY, keyOf, listFiles, type Id } from '../../shared/repository/layout.js';
import type { Repository } from '../../shared/repository/repository.js';
import { readSnapshot } from '../../shared/repository/snapshots.js';
import { without } from '../../shared/repository/unsound.js';
import { mapInGroup } from '../../shared/threads/task-group.js';
import { REPACK_SHARE } from '../margins.js';
import type { Books, Situation } from './books.js';
import { afterDeleting, dueKeys, nextLedger } from './sentencing.js';

export interface Orders {
  /** Whether to apply retention and condemn. Otherwise it only reprieves, and deletes what is due. */
  judge: boolean;
  /** When the locks of whatever is condemned now end. */
  until: Date;
  lockingTo: Date;
}

const SNAPSHOT_READS = 16;

/**
 * One round of retention and prune. It only adds to storage until its ruling is recorded, and deletes
 * only what that ruling marks. Returns false if a commit got in between, and nothing was ruled.
 */
export async function tidy(
  whole: Repository,
  books: Books,
  situation: Situation,
  { judge, until, lockingTo }: Orders,
): Promise<boolean> {
  const { now, record, ledger, kept, restoring, deletionHeld } = situation;
  const beingDeleted = [...ledger].filter(([key, { deleting }]) => deleting && !key.startsWith('index/'));
  const repository = without(whole, new Set(beingDeleted.map(([key]) => key)));
  const condemned = new Set(ledger.keys());

  const stored = await listFiles(repository.storage, 'snapshots');
  // One that the catalogue does not know is not ours to judge.
  const staying = [...new Set([...kept.keys(), ...stored.keys()])].filter(
    (id) => kept.get(id) !== false || (!judge && stored.has(id) && !condemned.has(keyOf('snapshots', id))),
  );
  const roots = await treesOf(repository, staying);
  const survey = (after?: Survey): Promise<Survey> =>
    surveyPacks(repository, roots, { unsound: new Set(record.unsound), leaving: condemned, after });
  let found = await survey();
  const moving = planRepack([...found.packs.values()], REPACK_SHARE).filter(
    (pack) => (judge && !restoring) || pack.unsound,
  );
  if (moving.length > 0) {
    await repack(found, moving);
    found = await survey(found);
  }

  const live = [...found.packs.values()].filter((pack) => pack.liveBytes > 0).map(({ id }) => id);
  const needed = new Set([
    CONFIG_KEY,
    ...[...(await listFiles(repository.storage, 'keys')).keys()].map((id) => keyOf('keys', id)),
    ...staying.map((id) => keyOf('snapshots', id)),
    ...live.map((id) => keyOf('data', id)),
  ]);
  const unneeded = judge
    ? [...[...kept.keys()].map((id) => keyOf('snapshots', id)), ...(await packsToJudge(found, books))]
    : [];
  const findings = { needed, unneeded, until, deleteBy: deletionHeld ? undefined : now };
  const draft = nextLedger(ledger, findings);

  if (judge || draft.reprieves || moving.length > 0) {
    const indexed = found.inventory.indexed
      .map(({ id }) => id)
      .filter((id) => !draft.ledger.has(keyOf('data', id)));
    const superseded = await reindex(found, new Set([...live, ...indexed]), condemned);
    unneeded.push(...superseded.map((id) => keyOf('index', id)));
  }
  const next = nextLedger(ledger, findings);
  const due = deletionHeld ? [] : dueKeys(next.ledger, now);
  if (due.length > 0) await books.confirmClock();
  const ruled = await books.rule(record, {
    ledger: next.ledger,
    lockingTo,
    // What is reprieved may have missed an extension that was cut short, so no lock counts until all are set again.
    lockedUntil: next.reprieves ? now : record.locked_until,
  });
  if (!ruled) return false;

  if (due.length > 0) {
    const stayed = await carryOut(whole, found, due);
    await books.settle(ruled, afterDeleting(next.ledger, due, stayed, now));
  }
  return true;
}

/** A pack that no index lists may be a backup's that is still to be committed. Asked after the listing, this cannot miss one. */
async function packsToJudge({ packs, inventory }: Survey, books: Books): Promise<string[]> {
  const uploading = (await books.backupIsUnfinished())
    ? [...inventory.unindexed.map(({ id }) => id), ...inventory.strays]
    : [];
  const spared = new Set(uploading);
  return [...packs.keys()].filter((id) => !spared.has(id)).map((id) => keyOf('data', id));
}

/** Snapshots, then indexes, then packs, so that what remains is always a whole repository. Gives what had to stay. */
async function carryOut(repository: Repository, { inventory }: Survey, due: string[]): Promise<Set<string>> {
  const stayed = new Set(
    await removeAll(
      repository.storage,
      due.filter((key) => key.startsWith('snapshots/')),
    ),
  );
  if (stayed.size > 0) {
    // A snapshot that is still locked keeps its packs, and the indexes that list them.
    const { packs } = await surveyPacks(
      repository,
      await treesOf(
        repository,
        [...stayed].map((key) => key.slice(-64)),
      ),
    );
    const isLive = (id: Id): boolean => (packs.get(id)?.liveBytes ?? 0) > 0;
    for (const key of due) {
      const listed = inventory.indexFiles.get(key.slice(-64));
      if (Array.isArray(listed) ? listed.some(isLive) : isLive(key.slice(-64))) stayed.add(key);
    }
  }
  const rest = due.filter((key) => !stayed.has(key));
  return new Set([...stayed, ...(await removeIndexesAndPacks(repository.storage, inventory, rest))]);
}

function treesOf(repository: Repository, snapshots: Id[]): Promise<Id[]> {
  return mapInGroup(snapshots, SNAPSHOT_READS, async (id) => {
    try {
      return (await readSnapshot(repository, id)).tree;
    } catch (error) {
      await confirmDamage(repository, error);
      throw errors.prune_stopped(`A snapshot that stays cannot be read. ${messageOf(error)}`);
    }
  });
}
