import type { Clock } from '../../shared/clock.js';
import { withRetries } from '../../shared/storage/retrying.js';
import { openBucket } from '../../shared/storage/s3-client.js';
import { S3Storage } from '../../shared/storage/s3.js';
import type { GuardedStorage } from './fleet-storage.js';
import { StorageClock } from './storage-clock.js';

export interface GuardedBucket extends GuardedStorage {
  /** With neither the guard nor retries. */
  s3: S3Storage;
  storageClock: StorageClock;
}

export async function openGuardedBucket(url: string, clock: Clock): Promise<GuardedBucket> {
  const s3 = new S3Storage(await openBucket(url));
  const storageClock = new StorageClock(s3.bucket, clock);
  const storage = storageClock.guard(withRetries(s3));
  return { s3, storageClock, storage, confirmClock: () => storageClock.confirm() };
}
