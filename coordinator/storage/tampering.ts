import { CopyObjectCommand } from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import { hasCode } from '../../shared/coded-error.js';
import { retry } from '../../shared/retry.js';
import { PATIENCE } from '../../shared/storage/retrying.js';
import { explaining, type Bucket } from '../../shared/storage/s3-client.js';
import { historyOf, listHistories, removeVersion, type History } from '../../shared/storage/s3-versions.js';
import { showsFirst } from './first-version.js';
import { noTampering, type Tampering } from './fleet-storage.js';

const MAX_EXAMPLES = 100;
const KEYS_PER_BATCH = 200;
const KEYS_AT_ONCE = 8;

/** We write neither delete markers nor second versions, so each one below `folder` is someone else's. */
export async function findTampering(
  bucket: Bucket,
  folder: string,
  signal?: AbortSignal,
): Promise<Tampering> {
  const found = noTampering();
  for await (const history of ourHistories(bucket, folder)) {
    signal?.throwIfAborted();
    await count(bucket, found, history);
  }
  return found;
}

/** Makes each object what any S3 client sees again. Gives what it found, and what locks kept it from deleting. */
export async function undoTampering(
  bucket: Bucket,
  folder: string,
): Promise<{ found: Tampering; remaining: Tampering }> {
  const [found, remaining] = [noTampering(), noTampering()];
  const batch: History[] = [];
  const undoBatch = async (): Promise<void> => {
    const undone = await pLimit(KEYS_AT_ONCE).map(batch.splice(0), (history) =>
      retry(
        async (attempt) => undo(bucket, attempt > 1 ? await historyOf(bucket, history.key) : history),
        PATIENCE,
      ),
    );
    for (const history of undone) if (history) await count(bucket, remaining, history);
  };

  for await (const history of ourHistories(bucket, folder)) {
    await count(bucket, found, history);
    if (history.additions.length === 0) await count(bucket, remaining, history);
    else if (batch.push(history) === KEYS_PER_BATCH) await undoBatch();
  }
  await undoBatch();
  return { found, remaining };
}

/** Stock restic gives up its lock files with delete markers, and those must stay given up. */
export function isResticLock(key: string): boolean {
  return /\/locks\/[0-9a-f]{64}$/.test(key);
}

async function* ourHistories(bucket: Bucket, folder: string): AsyncGenerator<History> {
  for await (const history of listHistories(bucket, folder, PATIENCE)) {
    if (!isResticLock(history.key)) yield history;
  }
}

async function count(bucket: Bucket, total: Tampering, history: History): Promise<void> {
  total.objects_checked++;
  if (history.additions.length === 0) return;
  const readsRight = await retry(() => showsFirst(bucket, history), PATIENCE);
  const state = !history.current ? 'hidden' : readsRight ? 'shadowed' : 'overwritten';
  total[state]++;
  total.delete_markers += history.markers;
  total.later_versions += history.laterVersions;
  total.later_bytes += history.laterBytes;
  if (total.examples.length < MAX_EXAMPLES) total.examples.push({ key: history.key, state });
}

/** Gives the key's history afterwards. */
async function undo(bucket: Bucket, start: History | undefined): Promise<History | undefined> {
  let history = start;
  while (history && (await removeAdditions(bucket, history)) > 0)
    history = await historyOf(bucket, history.key);
  if (!history?.first || history.additions.length === 0 || (await showsFirst(bucket, history)))
    return history;

  // What is locked cannot go, so a copy of the object goes on top of it.
  const { key, first } = history;
  const Key = bucket.prefix + key;
  const source = `${bucket.name}/${Key}`.split('/').map(encodeURIComponent).join('/');
  const copy = new CopyObjectCommand({
    Bucket: bucket.name,
    Key,
    CopySource: `${source}?versionId=${encodeURIComponent(first.id)}`,
    MetadataDirective: 'REPLACE',
  });
  await explaining(bucket, key, () => bucket.client.send(copy));
  return historyOf(bucket, key);
}

/** Gives how many went. A true copy on top stays while there is something under it to cover. */
async function removeAdditions(bucket: Bucket, history: History): Promise<number> {
  const { key, additions, current } = history;
  const cover = additions.length > 1 && (await showsFirst(bucket, history)) ? current?.id : undefined;
  let removed = 0;
  for (const id of additions.filter((each) => each !== cover)) {
    try {
      await removeVersion(bucket, key, id);
      removed++;
    } catch (error) {
      if (!hasCode(error, 'object_locked')) throw error;
    }
  }
  return removed;
}
