import { retry } from '../../shared/retry.js';
import { storageKind } from '../../shared/storage/open.js';
import { PATIENCE } from '../../shared/storage/retrying.js';
import { addressOf, explaining, openBucket } from '../../shared/storage/s3-client.js';
import { lockOf } from '../../shared/storage/s3-locks.js';
import { S3Storage } from '../../shared/storage/s3.js';

/** When an object's lock ends, if it exists and has one. */
export type LockReader = (key: string) => Promise<Date | undefined>;

export async function lockReader(storageUrl: string): Promise<LockReader> {
  if (storageKind(storageUrl) === 'folder') return () => Promise.resolve(undefined);
  const bucket = await openBucket(storageUrl);
  const s3 = new S3Storage(bucket);
  return (key) =>
    retry(async () => {
      const VersionId = await s3.versionOf(key);
      if (!VersionId) return undefined;
      return (await explaining(bucket, key, () => lockOf(bucket, { ...addressOf(bucket, key), VersionId })))
        .until;
    }, PATIENCE);
}
