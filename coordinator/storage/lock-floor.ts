import { DAY } from '../../shared/clock.js';
import { FLEET_MARKER } from '../../shared/storage/key.js';
import { fromNow, type Context } from '../context.js';
import { errors } from '../errors.js';
import { FIRST_SETTINGS, readPlatformSettings, updatePlatformSettings } from '../fleet/platform-settings.js';
import type { FleetStorage } from './fleet-storage.js';

/** Refuses a floor that is too long, or that this storage cannot keep. */
export function checkLockFloor({ timing }: Context, fleet: FleetStorage, days: number): void {
  const longest = timing.longestLockFloor / DAY;
  if (days > longest) throw errors.lock_floor_too_long(longest);
  if (days > 0 && fleet.protection === 'none') throw errors.lock_not_enforced(fleet.storage.location);
}

/** At start-up. `given` is the floor's first value; as 0 it also accepts a bucket without the lock at any start. */
export async function establishLockFloor(
  context: Context,
  fleet: FleetStorage,
  given: number | undefined,
): Promise<void> {
  const stored = (await context.db.settings.findOne({ _id: 'platform' }))?.lock_floor_days;
  const isWaived = given === 0 && fleet.protection === 'none';
  const days = isWaived ? 0 : (stored ?? given ?? FIRST_SETTINGS.lock_floor_days);
  checkLockFloor(context, fleet, days);
  if (given !== undefined && days !== stored)
    await updatePlatformSettings(context, { lock_floor_days: days });
  if (days === 0) context.log.warn('lock_floor_days is 0, so new backups are not locked against deletion');
}

/** No coordinator starts without the marker, so its lock outlasts those of the repositories: the floor and a step. */
export async function keepMarkerLocked(context: Context, fleet: FleetStorage): Promise<void> {
  const { lock_floor_days: days } = await readPlatformSettings(context);
  if (days === 0 || fleet.protection !== 'object_lock') return;
  await fleet.storage.extendLock(FLEET_MARKER, fromNow(context.clock, (2 * days + 1) * DAY));
}
