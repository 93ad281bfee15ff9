import { HOUR, MINUTE } from '../../shared/clock.js';
import { hasCode, isPassing, messageOf } from '../../shared/coded-error.js';
import { keyOf } from '../../shared/repository/layout.js';
import { openRepository } from '../../shared/repository/repository.js';
import type { Storage } from '../../shared/storage/storage.js';
import { locking } from '../../shared/storage/views.js';
import type { Books, Situation } from './books.js';
import { extendLocks } from './extension.js';
import { LockSchedule } from './lock-schedule.js';
import { purge } from './purge.js';
import { earliestEnd } from './sentencing.js';
import { tidy } from './tidy.js';

export interface Subject {
  /** The repository's own prefix. */
  storage: Storage;
  password: string;
  /** False for a folder, where the ledger alone honours the floor and there is nothing to extend. */
  enforcesLocks: boolean;
  /** Why it cannot be surveyed, if that is known. Then only its locks are moved on. */
  obstacle?: string;
}

export interface Round {
  nextAt: Date;
  /** Null if all went well. Absent if there was nothing to do, so the last one still stands. */
  problem?: string | null;
}

const RETRY_WHEN_BUSY = 2 * MINUTE;
/** Storage was down or full, or the round was cut short. */
export const RETRY_AFTER_FAILURE = 10 * MINUTE;
const RETRY_AFTER_PROBLEM = 6 * HOUR;
/** A change of retention reaches an expiring snapshot within this time. Looking costs no storage request. */
const LONGEST_WAIT = 6 * HOUR;

/** Does whatever one repository is due: retention, prune, deletion, and moving its locks on. Safe to cut off anywhere. */
export async function maintain(subject: Subject, books: Books): Promise<Round> {
  const before = await books.situation();
  const { now, record } = before;
  const schedule = new LockSchedule(record._id, before.floorDays);
  const after = (wait: number): Date => new Date(now.getTime() + wait);
  const stepIsDue = schedule.dueAt(record.locking_to) <= now && !record.purging;
  // No lock can be shortened, so one step by a clock that is years ahead would bind the bucket for good.
  if (stepIsDue) await books.confirmClock();
  const lockingTo = stepIsDue ? schedule.target(now) : record.locking_to;

  let problem: Round['problem'];
  let busy = false;
  let retryAfter = RETRY_WHEN_BUSY;
  if (stepIsDue || hasWork(before)) {
    try {
      if (subject.obstacle !== undefined) throw new Error(subject.obstacle);
      busy = before.committing || !(await rule(subject, books, before, schedule, lockingTo));
      if (!busy) problem = null;
    } catch (error) {
      problem = messageOf(error);
      retryAfter = canPass(error) ? RETRY_AFTER_FAILURE : RETRY_AFTER_PROBLEM;
    }
  }

  // Nothing that stands in the way of deleting may stand in the way of the lock.
  if (stepIsDue && (problem || (busy && schedule.urgentAt(record.locking_to) <= now)))
    await books.advance(lockingTo);
  const current = problem === undefined && !busy ? before : await books.situation();
  if (current.record.locked_until < current.record.locking_to && !record.purging) {
    if (subject.enforcesLocks && current.floorDays > 0)
      await extendAll(subject.storage, current, Boolean(problem));
    await books.extended(current.record);
  }

  if (busy || problem) return { problem, nextAt: after(retryAfter) };
  const next = [after(LONGEST_WAIT)];
  if (!record.purging) next.push(schedule.dueAt(current.record.locking_to));
  if (!current.deletionHeld) next.push(earliestEnd(current.ledger) ?? next[0]!);
  return { problem, nextAt: new Date(Math.min(...next.map(Number))) };
}

function canPass(error: unknown): boolean {
  return isPassing(error) || hasCode(error, 'storage_full');
}

function hasWork({ now, record, ledger, kept, deletionHeld }: Situation): boolean {
  const mayDelete = !deletionHeld && (earliestEnd(ledger) ?? Infinity) <= now;
  // Only a round that goes well clears a problem.
  const isOwed = record.prune_asked === true || Boolean(record.problem);
  if (record.purging) return mayDelete || (isOwed && !deletionHeld);
  const mustReprieve = [...kept].some(([id, stays]) => stays && ledger.has(keyOf('snapshots', id)));
  return mayDelete || mustReprieve || isOwed;
}

async function rule(
  { storage, password }: Subject,
  books: Books,
  situation: Situation,
  schedule: LockSchedule,
  lockingTo: Date,
): Promise<boolean> {
  const { now, record, floorDays, deletionHeld } = situation;
  const until = schedule.sentenceEnd(record.locking_to, now);
  if (record.purging) return purge(storage, books, situation, until);

  const repository = await openRepository(locking(storage, floorDays > 0 ? until : undefined), password);
  const asked = lockingTo > record.locking_to || record.prune_asked === true || Boolean(record.problem);
  const judge = asked && !deletionHeld;
  return tidy(repository, books, situation, { judge, until, lockingTo }).catch(async (error: unknown) => {
    // Judging writes to storage. Deleting what is due does not, and may be all that can make room.
    if (judge && hasCode(error, 'storage_full'))
      await tidy(repository, books, situation, { judge: false, until, lockingTo: record.locking_to });
    throw error;
  });
}

/** While in `doubt` about what the snapshots need, the condemned are kept locked too. */
async function extendAll(storage: Storage, { record, ledger }: Situation, doubt: boolean): Promise<void> {
  const keys: string[] = [];
  for await (const { key } of storage.list('')) {
    const sentence = ledger.get(key);
    // Lock files are restic's, and must stay removable.
    if (!key.startsWith('locks/') && (!sentence || (doubt && !sentence.deleting))) keys.push(key);
  }
  await extendLocks(storage, keys, record.locking_to);
}
