import { DeleteObjectCommand } from '@aws-sdk/client-s3';
import { hasCode, isPermanent } from '../coded-error.js';
import { retry } from '../retry.js';
import { FLEET_MARKER } from './key.js';
import { PATIENCE } from './retrying.js';
import { addressOf, explaining, type Bucket } from './s3-client.js';
import { historyOf, listHistories, removeVersion } from './s3-versions.js';
import { S3Storage } from './s3.js';
import type { Storage, StoredObject } from './storage.js';

const PLAIN = { versions: false, locks: false };

/**
 * A repository that a person names. One that a coordinator manages is read as the coordinator reads it.
 * In any other, restic deletes by writing markers, so there the current version has to be the object.
 */
export function openRepositoryBucket(bucket: Bucket): Promise<Storage> {
  return retry(async () => {
    const storage = new S3Storage(bucket);
    try {
      if (!(await storage.features()).versions || (await isManaged(bucket))) return storage;
      await historyOf(bucket, 'config');
      return new CurrentVersions(bucket, PLAIN);
    } catch (error) {
      // Keys that were made for restic may not allow a look at versions.
      if (!isForbidden(error)) throw error;
      return new S3Storage(bucket, PLAIN);
    }
  }, PATIENCE);
}

function isForbidden(error: unknown): boolean {
  return hasCode(error, 'storage_denied') && isPermanent(error);
}

/** A managed repository is two folders below its fleet's marker. */
async function isManaged(bucket: Bucket): Promise<boolean> {
  const root = /^(.*\/)?[^/]+\/[^/]+\/$/.exec(bucket.prefix);
  if (!root) return false;
  try {
    return (await historyOf({ ...bucket, prefix: root[1] ?? '' }, FLEET_MARKER)) !== undefined;
  } catch (error) {
    if (isForbidden(error)) return false;
    throw error;
  }
}

class CurrentVersions extends S3Storage {
  /** SeaweedFS's plain listing leaves out live keys where there are delete markers. */
  protected override async *listPlainly(folder: string): AsyncGenerator<StoredObject> {
    for await (const { key, current } of listHistories(this.bucket, folder)) {
      if (current) yield { key, size: current.size };
    }
  }

  /** For good where the bucket allows it. Else as restic does, or a lock file could never be given up. */
  override async remove(key: string): Promise<void> {
    const { bucket } = this;
    const address = addressOf(bucket, key);
    const history = await historyOf(bucket, key);
    if (!history?.current) return;
    if (history.additions.length === 0) {
      try {
        return await removeVersion(bucket, key, history.current.id);
      } catch (error) {
        if (!hasCode(error, 'object_locked') && !isForbidden(error)) throw error;
      }
    }
    await explaining(bucket, key, () => bucket.client.send(new DeleteObjectCommand(address)));
  }
}
