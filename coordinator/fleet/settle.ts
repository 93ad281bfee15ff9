import { isDeepStrictEqual } from 'node:util';
import type { AnyBulkWriteOperation } from 'mongodb';
import type { Context } from '../context.js';
import { newId } from '../database/ids.js';
import { nextOccurrence } from '../scheduling/occurrences.js';
import { REVIEW_AT_ONCE, type Device } from './devices.js';
import { readPlatformSettings, type PlatformSettings } from './platform-settings.js';
import { EMPTY_PLAN, ProfileSet, type Profile } from './profiles.js';
import { stalenessOf } from './staleness.js';
import { stateKey } from './state.js';

/** Brings all that is derived into line with the device's own values, its profile and the platform's default. */
export function settle(
  device: Device,
  profile: Profile | null,
  settings: PlatformSettings,
  now: Date,
): Device {
  const { schedule, sources, staleness_hours, retention } = { ...(profile ?? EMPTY_PLAN), ...device.own };
  const planned = { ...device, schedule, sources, staleness_hours, retention };
  const { tolerance_source, tolerance_hours, stale_at } = stalenessOf(planned, settings);
  return {
    ...planned,
    // Saving the same schedule again must not skip an occurrence that is due.
    ...(schedule !== device.schedule && {
      next_due_at: schedule === null ? null : nextOccurrence(schedule, now),
    }),
    profile_id: profile?._id ?? null,
    profile_revision: profile?.revision ?? null,
    default_tolerance_hours: tolerance_source === 'default' ? tolerance_hours : null,
    state_key: stateKey(device, stale_at),
    stamp: newId(),
  };
}

/** Writes only what differs, since the scheduler and the jobs move `next_due_at` and `fence` without a stamp. */
export function writeIfUnchanged(before: Device, after: Device): AnyBulkWriteOperation<Device> {
  const changed = Object.entries(after).filter(([field, value]) => value !== before[field as keyof Device]);
  return {
    updateOne: {
      filter: { _id: before._id, stamp: before.stamp, deleted: false },
      update: { $set: { ...Object.fromEntries(changed), review_at: REVIEW_AT_ONCE } },
    },
  };
}

/** Applies `change` to a batch of devices and settles them. It starts over if another writer got in between. */
export async function resettle(
  context: Context,
  ids: string[],
  change: (device: Device) => Device = (device) => device,
): Promise<void> {
  const { db, clock } = context;
  let waiting = ids;
  while (waiting.length > 0) {
    const devices = await db.devices.find({ _id: { $in: waiting }, deleted: false }).toArray();
    const [profiles, settings] = await Promise.all([
      ProfileSet.load(context, devices),
      readPlatformSettings(context),
    ]);
    const pairs = devices
      .map((device) => [device, settle(change(device), profiles.of(device), settings, clock.now())] as const)
      // Else two coordinators that do the same work would keep making each other start over.
      .filter(([before, after]) => !isDeepStrictEqual(before, { ...after, stamp: before.stamp }));
    if (pairs.length === 0) return;
    const { matchedCount } = await db.devices.bulkWrite(
      pairs.map(([before, after]) => writeIfUnchanged(before, after)),
      { ordered: false },
    );
    if (matchedCount === pairs.length) return;
    const stamps = pairs.map(([, { stamp }]) => stamp);
    waiting = await db.devices.distinct('_id', { _id: { $in: waiting }, stamp: { $nin: stamps } });
  }
}
