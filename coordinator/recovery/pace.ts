import { DAY, MINUTE, SECOND } from '../../shared/clock.js';
import type { Figures } from '../../shared/repository/snapshots.js';
import { GIB, MIB } from '../../shared/sizes.js';

/** How coordinators agree on who copies the database, and when. */
export interface CopyState {
  _id: 'coordinator';
  /** Counts the changes that should not wait for the daily copy. */
  changes: number;
  /** Where that count stood when the newest copy began. */
  copied_changes: number;
  copied_at: Date | null;
  /** New with each attempt, so that only one coordinator can start the next. */
  attempt: string | null;
  attempted_at: Date | null;
  held_until: Date | null;
  volume: string | null;
  /** Each copy moves this on by its cost. Copies of changes wait while it is over a day ahead. */
  paid_until: Date | null;
  /** Why the last attempt failed. */
  problem: string | null;
  /** While copies fail, the newest one's lock is extended instead, last to this date. */
  relocked_until?: Date;
}

export const FIRST_STATE: CopyState = {
  _id: 'coordinator',
  changes: 0,
  copied_changes: 0,
  copied_at: null,
  attempt: null,
  attempted_at: null,
  held_until: null,
  volume: null,
  paid_until: null,
  problem: null,
};

const SHORTEST_GAP = 5 * SECOND;
const RETRY = 5 * MINUTE;
const DAILY_BUDGET = { copies: 48, bytesStored: 512 * MIB, bytesTotal: 32 * GIB };

export function hasUncopiedChanges({ changes, copied_changes, copied_at }: CopyState): boolean {
  return copied_at === null || changes > copied_changes;
}

export function isCopyDue(state: CopyState, now: Date): boolean {
  // Either way, so that a date left by a clock that was ahead holds nothing up.
  const distance = (time: Date | null): number => Math.abs(now.getTime() - (time?.getTime() ?? 0));
  if (distance(state.attempted_at) < (state.problem === null ? SHORTEST_GAP : RETRY)) return false;
  if (distance(state.copied_at) >= DAY) return true;
  return hasUncopiedChanges(state) && (state.paid_until?.getTime() ?? 0) < now.getTime() + DAY;
}

/** A copy costs the largest share that it took of any of the day's budgets. */
export function paidUntil(
  before: Date | null,
  { bytesStored, bytesTotal }: Pick<Figures, 'bytesStored' | 'bytesTotal'>,
  now: Date,
): Date {
  const share = Math.max(
    1 / DAILY_BUDGET.copies,
    bytesStored / DAILY_BUDGET.bytesStored,
    bytesTotal / DAILY_BUDGET.bytesTotal,
  );
  const owed = Math.max((before?.getTime() ?? 0) - now.getTime(), 0) + share * DAY;
  return new Date(now.getTime() + Math.min(owed, 2 * DAY));
}
