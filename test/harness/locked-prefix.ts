import { DAY, SECOND } from '../../shared/clock.js';
import type { Storage } from '../../shared/storage/storage.js';
import { BucketOwner } from './bucket-owner.js';
import { fleetStorageAt } from './fleet-storage.js';
import type { Minio } from './minio.js';
import { emptyPrefix } from './s3-servers.js';

/** Of a size for which MinIO's URLs leave room for more headers. */
export const pack = Buffer.alloc(100);

export const inDays = (days: number) => new Date(Math.ceil(Date.now() / SECOND) * SECOND + days * DAY);

/** A fleet's storage in a new prefix of the locked bucket, and its owner's view of it. */
export async function openLockedPrefix(server: Minio) {
  const url = emptyPrefix(server, 'lockedUrl');
  const opened = await fleetStorageAt(url);
  const owner = new BucketOwner(server.client, url);
  async function leftOf(key: string) {
    const { versions, markers } = await owner.listing();
    return [...versions, ...markers].filter((version) => version.key === key);
  }
  return { ...opened, url, storage: opened.fleet.storage, history: opened.fleet.history!, owner, leftOf };
}

export async function listingOf(storage: Storage, folder: string) {
  const listed = [];
  for await (const object of storage.list(folder)) listed.push(object);
  return listed.sort((a, b) => (a.key < b.key ? -1 : 1));
}
