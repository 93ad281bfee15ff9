import type { Filter, UpdateFilter } from 'mongodb';
import type { ClearedHold, Hold } from '../anomaly/holds.js';
import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import type { Owner } from '../repositories/managed.js';
import type { QuotaFields } from '../storage/device-quota.js';
import { FIRST_TURN_DELAY } from '../verification/cadence.js';
import type { VerificationFields } from '../verification/state.js';
import { LockSchedule } from './lock-schedule.js';

/** What MongoDB knows of one device's repository. It is where commits and maintenance settle their races. */
export interface RepositoryRecord extends Owner, VerificationFields, QuotaFields {
  /** The device's id. */
  _id: string;
  /** Grows with each commit, pin and hold. A plan to condemn counts only if this still stands. */
  fence: number;
  /** Grows when what backups may use, or the lock date, changes. A commit counts only if this still stands. */
  generation: number;
  /** The lock date of new objects. */
  locking_to: Date;
  /** Every object that is not condemned is locked until then, at least. It trails `locking_to` during a step. */
  locked_until: Date;
  floor_raised_at?: Date;
  /** Names the current ledger of condemned objects, if there are any. */
  ledger_id: string | null;
  /** The keys of packs that were found damaged. Backups do not use them. */
  unsound: string[];
  /** Sources whose snapshots all stay until a person says otherwise. */
  held_sources: string[];
  /** Why each of them is held. */
  anomalies?: Hold[];
  /** The latest that were cleared. */
  cleared_anomalies?: ClearedHold[];
  /** Everything is to go, once its lock has ended. */
  purging?: true;
  /** Somebody asked for retention to be applied without waiting for the next step. */
  prune_asked?: true;
  /** When maintenance next looks at it. */
  due_at: Date;
  /** Set while a coordinator works on it. This only saves doing the work twice. */
  claimed_until?: Date;
  claimed_by?: string;
  maintained_at?: Date;
  /** Why the last maintenance deleted nothing, or did not finish. */
  problem?: string | null;
}

export async function scheduleOf(context: Context, deviceId: string): Promise<LockSchedule> {
  return new LockSchedule(deviceId, (await readPlatformSettings(context)).lock_floor_days);
}

/** The record, made if this is the repository's first use. */
export async function establishRecord(
  context: Context,
  { tenant_id, device_id }: Owner,
): Promise<RepositoryRecord> {
  const { db, clock } = context;
  for (;;) {
    const found = await db.repositories.findOne({ _id: device_id });
    if (found) return found;
    const schedule = await scheduleOf(context, device_id);
    const date = schedule.target(clock.now());
    const locks = { locking_to: date, locked_until: date, due_at: schedule.dueAt(date) };
    const blank = { fence: 0, generation: 0, ledger_id: null, unsound: [], held_sources: [] };
    const verify_at = fromNow(clock, FIRST_TURN_DELAY);
    await unlessDuplicate(
      db.repositories.insertOne({ _id: device_id, tenant_id, device_id, ...blank, ...locks, verify_at }),
    );
  }
}

/**
 * Applies `change`, voids any plan that is being made, and has maintenance look again at once.
 * Call it after anything that gives a snapshot a new reason to stay.
 */
export async function reconsider(
  { db, clock }: Context,
  which: Filter<RepositoryRecord>,
  change: UpdateFilter<RepositoryRecord> = {},
): Promise<void> {
  await db.repositories.updateMany(which, {
    ...change,
    $inc: { ...change.$inc, fence: 1 },
    $min: { ...change.$min, due_at: clock.now() },
  });
}

/** A higher floor leaves every lock too short until its repository takes a step. */
export function followFloor(context: Context, formerDays: number, days: number): Promise<void> {
  if (days <= formerDays) return reconsider(context, {});
  const now = context.clock.now();
  // What was written under a floor of 0 has no lock at all.
  const relock = formerDays === 0 && { $min: { locked_until: now } };
  return reconsider(context, {}, { $set: { floor_raised_at: now }, ...relock });
}

/** Not during a purge, where `prune_asked` means that nothing has been ruled on yet. */
export function askForPrune(context: Context, _id: string): Promise<void> {
  return reconsider(context, { _id, purging: { $exists: false } }, { $set: { prune_asked: true } });
}

/** From now on, backups store again whatever these packs hold. */
export async function markUnsound({ db }: Context, deviceId: string, packKeys: string[]): Promise<void> {
  if (packKeys.length === 0) return;
  await db.repositories.updateOne(
    { _id: deviceId },
    { $addToSet: { unsound: { $each: packKeys } }, $inc: { generation: 1, fence: 1 } },
  );
}

/** For packs that read well again, as when a good copy was put back. */
export async function markSound({ db }: Context, deviceId: string, packKeys: string[]): Promise<void> {
  if (packKeys.length === 0) return;
  await db.repositories.updateOne({ _id: deviceId }, { $pullAll: { unsound: packKeys } });
}
