import type { Context } from '../context.js';
import { scheduleOf, type RepositoryRecord } from './record.js';

export interface LockStatus {
  record: RepositoryRecord;
  /** Undefined where the floor is 0, and while the repository is being purged. */
  lockedUntil?: Date;
  isBehind: boolean;
  nextStepAt?: Date;
  /** When the last condemned object may go. For a purge, that is the last byte. */
  lastDeletionAt?: Date;
}

/** Undefined for a device that has never stored anything. */
export async function lockStatusOf(context: Context, device_id: string): Promise<LockStatus | undefined> {
  const { db, clock } = context;
  const record = await db.repositories.findOne({ _id: device_id });
  if (!record) return undefined;
  const schedule = await scheduleOf(context, device_id);
  const { ledger_id, locked_until, locking_to } = record;
  const last =
    ledger_id === null
      ? null
      : await db.ledgers.findOne({ device_id, ledger_id }, { sort: { until: -1 }, projection: { until: 1 } });
  if (record.purging) {
    const foreseen = record.prune_asked ? schedule.sentenceEnd(locking_to, clock.now()) : undefined;
    return { record, isBehind: false, lastDeletionAt: foreseen ?? last?.until };
  }
  return {
    record,
    lockedUntil: schedule.floorDays > 0 ? locked_until : undefined,
    isBehind: schedule.isBehind(locked_until, clock.now()),
    nextStepAt: schedule.dueAt(locking_to),
    lastDeletionAt: last?.until,
  };
}
