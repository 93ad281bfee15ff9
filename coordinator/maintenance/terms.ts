import type { Context } from '../context.js';
import { errors } from '../errors.js';
import type { Owner } from '../repositories/managed.js';
import { readLedger } from './ledger.js';
import { establishRecord, scheduleOf, type RepositoryRecord } from './record.js';

/** What maintenance asks of whoever adds to a repository. */
export interface Terms {
  generation: number;
  /** Undefined where the floor is 0. */
  lockedUntil: Date | undefined;
  /** The keys that a new snapshot must not rely on: condemned or damaged. */
  offLimits: Set<string>;
}

export async function termsOf(context: Context, owner: Owner): Promise<Terms> {
  const record = await establishRecord(context, owner);
  const condemned = [...(await readLedger(context, record)).keys()];
  // An expiring snapshot is only ever read.
  const offLimits = new Set([...condemned.filter((key) => !key.startsWith('snapshots/')), ...record.unsound]);
  return { generation: record.generation, lockedUntil: await lockDateIn(context, record), offLimits };
}

export async function lockDateOf(context: Context, owner: Owner): Promise<Date | undefined> {
  return lockDateIn(context, await establishRecord(context, owner));
}

/**
 * The last word before a commit writes: nothing that it verified has been condemned since, and from now
 * on nothing can be by a plan that overlooked it. Its record in the job must be written first.
 */
export async function passFence({ db }: Context, { device_id }: Owner, { generation }: Terms): Promise<void> {
  const { matchedCount } = await db.repositories.updateOne(
    { _id: device_id, generation },
    { $inc: { fence: 1 } },
  );
  if (matchedCount === 0) throw errors.commits_busy();
}

async function lockDateIn(context: Context, record: RepositoryRecord): Promise<Date | undefined> {
  if (record.purging) throw errors.repository_purging();
  const schedule = await scheduleOf(context, record._id);
  return schedule.floorDays > 0 ? schedule.atLeastFloor(record.locking_to, context.clock.now()) : undefined;
}
