import { storageKind } from '../../shared/storage/open.js';
import type { FleetStorage, FleetStorageOptions } from './fleet-storage.js';

export type { SignedRequest } from '../../shared/storage/signed-request.js';
export type { FleetStorage, FleetStorageOptions };

export async function openFleetStorage(options: FleetStorageOptions): Promise<FleetStorage> {
  return storageKind(options.url) === 's3'
    ? (await import('./bucket.js')).openFleetBucket(options)
    : (await import('./folder.js')).openFleetFolder(options);
}
