import type { Filter } from 'mongodb';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import type { Device } from './devices.js';
import { readPlatformSettings } from './platform-settings.js';
import { resettle } from './settle.js';
import { defaultTolerance } from './staleness.js';

const DEVICES_AT_ONCE = 1000;
const PROFILES_AT_ONCE = 100;

/**
 * Settles every device that is behind its profile or the platform's default. It follows each such change,
 * and runs on every tick too, for a change that a crash cut short or a device that was saved just then.
 */
export async function catchUpDevices(context: Context): Promise<void> {
  const profiles = await context.db.profiles
    .find({ revision: { $gt: 1 } }, { projection: { revision: 1 } })
    .toArray();
  for (const batch of batchesOf(profiles, PROFILES_AT_ONCE)) {
    const behind = batch.map(({ _id, revision }) => ({
      profile_id: _id,
      profile_revision: { $lt: revision },
    }));
    await resettleAll(context, { $or: behind });
  }
  const hours = defaultTolerance(await readPlatformSettings(context));
  await resettleAll(context, {
    $or: [{ default_tolerance_hours: { $lt: hours } }, { default_tolerance_hours: { $gt: hours } }],
  });
}

async function resettleAll(context: Context, which: Filter<Device>): Promise<void> {
  const found = context.db.devices.find(which, { projection: { _id: 1 } });
  const ids = await found.map(({ _id }) => _id).toArray();
  for (const batch of batchesOf(ids, DEVICES_AT_ONCE)) await resettle(context, batch);
}
