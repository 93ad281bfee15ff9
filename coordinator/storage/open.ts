import { systemClock, type Clock } from '../../shared/clock.js';
import { openStorage, storageKind } from '../../shared/storage/open.js';
import type { FleetStorage, FleetStorageOptions, GuardedStorage } from './fleet-storage.js';

export type { SignedRequest } from '../../shared/storage/signed-request.js';
export type { FleetStorage, FleetStorageOptions };

export async function openFleetStorage(options: FleetStorageOptions): Promise<FleetStorage> {
  return storageKind(options.url) === 's3'
    ? (await import('./bucket.js')).openFleetBucket(options)
    : (await import('./folder.js')).openFleetFolder(options);
}

/** For whatever locks or deletes away from the coordinator's main thread. */
export async function openGuardedStorage(url: string, clock: Clock = systemClock): Promise<GuardedStorage> {
  if (storageKind(url) === 's3') return (await import('./guarded-bucket.js')).openGuardedBucket(url, clock);
  return { storage: await openStorage(url), confirmClock: () => Promise.resolve() };
}
