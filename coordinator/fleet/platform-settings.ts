import { DEFAULT_RETENTION, type Retention } from '../../shared/retention/policy.js';
import { GIB } from '../../shared/sizes.js';
import type { Context } from '../context.js';

/** What the operator sets through the API, as opposed to at start-up. */
export interface PlatformSettings {
  /** For display only: schedules always mean UTC. */
  timezone: string;
  /** The tolerance of a device with neither a schedule nor a value of its own. */
  default_staleness_hours: number | null;
  retention: Retention;
  lock_floor_days: number;
  storage_quota_bytes: number | null;
  /** What a device without a quota of its own may store. */
  device_quota_bytes: number;
  device_quota_objects: number;
  /** How many backups may run at once, over all customers and coordinators. */
  max_concurrent_runs: number;
  /** How much scheduled verification may read from storage, over all coordinators. */
  verify_bytes_per_day: number;
}

/** Holds only what was set, each field on its own, so that two changes at once both stay. */
export type StoredPlatformSettings = { _id: 'platform' } & Partial<PlatformSettings>;

export const FIRST_SETTINGS: PlatformSettings = {
  timezone: 'UTC',
  default_staleness_hours: 36,
  retention: DEFAULT_RETENTION,
  lock_floor_days: 14,
  storage_quota_bytes: null,
  device_quota_bytes: 10e12,
  // Three times what that many bytes take in full packs.
  device_quota_objects: 1_000_000,
  max_concurrent_runs: 100,
  verify_bytes_per_day: 20 * GIB,
};

export async function readPlatformSettings({ db }: Pick<Context, 'db'>): Promise<PlatformSettings> {
  return {
    ...FIRST_SETTINGS,
    ...(await db.settings.findOne({ _id: 'platform' }, { projection: { _id: 0 } })),
  };
}

export async function updatePlatformSettings(
  { db }: Context,
  changes: Partial<PlatformSettings>,
): Promise<void> {
  await db.settings.updateOne({ _id: 'platform' }, { $set: changes }, { upsert: true });
}
