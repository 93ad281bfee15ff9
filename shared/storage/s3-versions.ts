import {
  DeleteObjectCommand,
  ListObjectVersionsCommand,
  type ListObjectVersionsOutput,
  type ListObjectVersionsRequest,
  type ObjectVersion,
} from '@aws-sdk/client-s3';
import { MINUTE } from '../clock.js';
import { messageOf } from '../coded-error.js';
import { retry, type RetryOptions } from '../retry.js';
import { storageErrors } from './errors.js';
import { explaining, statusOf, type Bucket } from './s3-client.js';
import { lockOf, type VersionAddress } from './s3-locks.js';

/** A key can be given any number of versions. Those past this many are counted, not named. */
const MAX_NAMED = 1000;
/** How AWS and MinIO word a refusal that is a lock's or a hold's. */
const LOCKED = /protected by object lock|WORM protected/i;
/** A lock that has just ended may still have been the reason for a refusal. */
const JUST_ENDED = 15 * MINUTE;

export interface Version {
  id: string;
  size: number;
  etag: string | undefined;
}

/** All that a bucket holds under one key. */
export interface History {
  key: string;
  /** The oldest version. Absent where there are only delete markers. */
  first?: Version;
  /** What a client that ignores versions sees. Absent under a delete marker. */
  current?: Version;
  markers: number;
  laterVersions: number;
  laterBytes: number;
  /** The ids of the markers and the later versions, up to a limit. */
  additions: string[];
}

interface PageOptions extends Pick<ListObjectVersionsRequest, 'Delimiter' | 'MaxKeys'> {
  /** For a walk too long to start over: how long to repeat a page that fails. */
  patience?: RetryOptions;
}

/** Where a listing goes on, if it does. An answer that does not say must never pass for the end of it. */
export function nextPageOf(
  { location }: Bucket,
  isTruncated: boolean | undefined,
  marker: string | undefined,
): string | undefined {
  if (isTruncated === false) return undefined;
  if (!marker) throw storageErrors.storage_unavailable(location, 'its listing is incomplete');
  return marker;
}

/** The versions and delete markers of each key that starts with `start`, as the server gives them. */
export async function* versionPages(
  bucket: Bucket,
  start: string,
  { patience, ...options }: PageOptions,
): AsyncGenerator<ListObjectVersionsOutput> {
  let input: ListObjectVersionsRequest = { Bucket: bucket.name, Prefix: bucket.prefix + start, ...options };
  async function ask(): Promise<ListObjectVersionsOutput> {
    const page = await explaining(bucket, start, () =>
      bucket.client.send(new ListObjectVersionsCommand(input)),
    );
    const KeyMarker = nextPageOf(bucket, page.IsTruncated, page.NextKeyMarker);
    // After a folder there is no version to go on from, and an empty one is not a valid id.
    input = { ...input, KeyMarker, VersionIdMarker: page.NextVersionIdMarker || undefined };
    return page;
  }
  do yield await (patience ? retry(ask, patience) : ask());
  while (input.KeyMarker);
}

/** The history of each key that starts with `start`. Holds one page at a time. */
export async function* listHistories(
  bucket: Bucket,
  start: string,
  patience?: RetryOptions,
): AsyncGenerator<History> {
  const open = new Map<string, History>();
  const historyAt = (fullKey = ''): History => {
    const key = fullKey.slice(bucket.prefix.length);
    const history = open.get(key) ?? { key, markers: 0, laterVersions: 0, laterBytes: 0, additions: [] };
    open.set(key, history);
    return history;
  };

  for await (const page of versionPages(bucket, start, { patience })) {
    const { Versions: versions = [], DeleteMarkers: markers = [] } = page;
    for (const version of versions) addOlder(historyAt(version.Key), version);
    for (const { Key, VersionId = 'null' } of markers) {
      const history = historyAt(Key);
      history.markers++;
      if (history.additions.length < MAX_NAMED) history.additions.push(VersionId);
    }

    // A page may be empty and still not the last.
    if (page.IsTruncated && versions.length + markers.length === 0) continue;
    const mayGoOn = page.IsTruncated ? [versions.at(-1)?.Key, markers.at(-1)?.Key] : [];
    for (const [key, history] of open) {
      if (mayGoOn.includes(bucket.prefix + key)) continue;
      open.delete(key);
      yield history;
    }
  }
}

/** A key's versions are listed newest first. */
function addOlder(history: History, listed: ObjectVersion): void {
  const newer = history.first;
  if (newer) {
    history.laterVersions++;
    history.laterBytes += newer.size;
    if (history.additions.length < MAX_NAMED) history.additions.push(newer.id);
  }
  history.first = { id: listed.VersionId ?? 'null', size: listed.Size ?? 0, etag: listed.ETag };
  if (listed.IsLatest) history.current = history.first;
}

export async function historyOf(bucket: Bucket, key: string): Promise<History | undefined> {
  for await (const history of listHistories(bucket, key)) if (history.key === key) return history;
  return undefined;
}

/** Deletes one version, or one delete marker, for good. */
export function removeVersion(bucket: Bucket, key: string, id: string): Promise<void> {
  return explaining(bucket, key, async () => {
    const version = { Bucket: bucket.name, Key: bucket.prefix + key, VersionId: id };
    try {
      await bucket.client.send(new DeleteObjectCommand(version));
    } catch (error) {
      // Servers refuse a locked version with the same statuses as a missing permission.
      if (![400, 403].includes(statusOf(error))) throw error;
      const isLocked = LOCKED.test(messageOf(error)) || (await showsLock(bucket, version));
      throw isLocked ? storageErrors.object_locked(key) : error;
    }
  });
}

async function showsLock(bucket: Bucket, version: VersionAddress): Promise<boolean> {
  try {
    const { until, onHold } = await lockOf(bucket, version);
    const theirTime = Date.now() + bucket.client.config.systemClockOffset;
    return onHold || (until?.getTime() ?? 0) > theirTime - JUST_ENDED;
  } catch (error) {
    // 405 is for a delete marker. Any other failure leaves the question open.
    if (![400, 403, 404, 405].includes(statusOf(error))) throw error;
    return false;
  }
}
