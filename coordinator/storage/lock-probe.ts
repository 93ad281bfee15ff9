import { HOUR } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { addressOf, explaining } from '../../shared/storage/s3-client.js';
import { lockOf } from '../../shared/storage/s3-locks.js';
import { removeVersion } from '../../shared/storage/s3-versions.js';
import type { S3Storage } from '../../shared/storage/s3.js';

/** At the root of storage. Every start uses this one key, so nothing piles up. */
export const PROBE_KEY = 'bkp-lock-probe';
const PROBE_LOCK = HOUR;
const CONTENT = Buffer.from('bkp tries to delete this at each start, to prove that the bucket refuses.\n');

/** Whether the bucket keeps a locked object that its own credentials try to delete. `now` is the bucket's time. */
export async function enforcesLock(s3: S3Storage, now: Date): Promise<boolean> {
  if (!(await s3.features()).locks) return false;
  const { bucket } = s3;
  const lockedUntil = new Date(now.getTime() + PROBE_LOCK);

  // An earlier start's probe goes if its lock has ended, so that locking at upload is proven anew.
  // A key that may not delete is for maintenance to report: backups can still be made.
  await s3.remove(PROBE_KEY).catch(unless('object_locked', 'storage_denied'));
  try {
    await s3.create(PROBE_KEY, CONTENT, { lockedUntil });
  } catch (error) {
    if (!hasCode(error, 'object_exists')) throw error;
    await s3.extendLock(PROBE_KEY, lockedUntil);
  }

  const VersionId = await s3.versionOf(PROBE_KEY);
  if (!VersionId) throw storageErrors.storage_unavailable(s3.location, 'a new object is not listed yet');
  const address = { ...addressOf(bucket, PROBE_KEY), VersionId };
  const { compliance } = await explaining(bucket, PROBE_KEY, () => lockOf(bucket, address));
  await removeVersion(bucket, PROBE_KEY, VersionId).catch(unless('object_locked'));
  const survivor = await s3.read(PROBE_KEY).catch(unless('object_missing'));
  return compliance && survivor !== undefined;
}

function unless(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
    return undefined;
  };
}
