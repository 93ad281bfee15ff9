import type { Context } from '../context.js';
import { reconsider } from '../maintenance/record.js';
import type { Suspicion } from './rule.js';

/** Enough to tell, of the runs that the rule considers, which were under a hold. */
const CLEARED_KEPT = 200;

/** A source whose retention waits for a person. It lives in the repository's record, so one write places it. */
export interface Hold extends Suspicion {
  source: string;
  /** Of the run that tripped it. */
  snapshot_id: string;
  time: Date;
}

export interface ClearedHold extends Hold {
  cleared_at: Date;
  /** Whether its runs are normal for the source, and count as its habit. */
  expected: boolean;
}

/** Safe to repeat, also after the hold was cleared. A source that is on hold keeps the hold that it has. */
export async function placeHold(context: Context, deviceId: string, hold: Hold): Promise<void> {
  const { source, snapshot_id, kind, share, last_good } = hold;
  const isNew = {
    _id: deviceId,
    'anomalies.source': { $ne: source },
    'cleared_anomalies.snapshot_id': { $ne: snapshot_id },
  };
  await reconsider(context, isNew, { $push: { anomalies: hold }, $addToSet: { held_sources: source } });
  context.log.error(
    { device: deviceId, source, snapshot: snapshot_id, kind, share, last_good_snapshot: last_good.id },
    'A run looks like an attack, so the retention of its source is on hold',
  );
}

/** Clears the hold of one source, or all of a device's. Gives those that it found. */
export async function clearHolds(
  context: Context,
  deviceId: string,
  { source, expected }: { source?: string; expected: boolean },
): Promise<Hold[]> {
  const all = (await holdsOf(context, [{ _id: deviceId }])).get(deviceId) ?? [];
  const holds = all.filter((hold) => source === undefined || hold.source === source);
  for (const hold of holds) {
    const cleared = { ...hold, cleared_at: context.clock.now(), expected };
    await reconsider(
      context,
      { _id: deviceId, 'anomalies.snapshot_id': hold.snapshot_id },
      {
        $pull: { anomalies: { source: hold.source }, held_sources: hold.source },
        $push: { cleared_anomalies: { $each: [cleared], $slice: -CLEARED_KEPT } },
      },
    );
  }
  return holds;
}

/** Matches the repositories that have a hold. */
export const ON_HOLD = { 'anomalies.source': { $exists: true } };

/** By device. */
export async function holdsOf({ db }: Context, devices: { _id: string }[]): Promise<Map<string, Hold[]>> {
  const records = await db.repositories
    .find({ _id: { $in: devices.map(({ _id }) => _id) }, ...ON_HOLD }, { projection: { anomalies: 1 } })
    .toArray();
  return new Map(records.map(({ _id, anomalies }) => [_id, anomalies ?? []]));
}
