import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { posix } from 'node:path';
import { SECOND } from '../../shared/clock.js';
import { retry } from '../../shared/retry.js';
import { PATIENCE, withRetries } from '../../shared/storage/retrying.js';
import { addressOf, explaining, openBucket } from '../../shared/storage/s3-client.js';
import { S3Storage } from '../../shared/storage/s3.js';
import type { SignedRequest } from '../../shared/storage/signed-request.js';
import { URL_LIFETIME, type FleetStorage, type FleetStorageOptions } from './fleet-storage.js';
import { enforcesLock } from './lock-probe.js';
import { StorageClock } from './storage-clock.js';
import { findTampering, undoTampering } from './tampering.js';

/**
 * MinIO and SeaweedFS obey headers that a URL was not signed for, and `x-amz-copy-source` turns an upload into a copy
 * of anything that the coordinator may read, even over a pack. Every copy fails this condition, and uploads ignore it.
 */
const NO_COPY = { 'x-amz-copy-source-if-match': '"no-such-object"' };

/** Agents reach the bucket directly, with URLs that the bucket itself checks. */
export async function openFleetBucket({ url, clock }: FleetStorageOptions): Promise<FleetStorage> {
  const bucket = await openBucket(url);
  const s3 = new S3Storage(bucket);
  const storageClock = new StorageClock(bucket, clock);
  const { versions } = await retry(() => s3.features(), PATIENCE);
  const isLocking = await retry(async () => enforcesLock(s3, await storageClock.now()), PATIENCE);

  async function sign(
    key: string,
    command: GetObjectCommand | PutObjectCommand,
    headers: Record<string, string>,
  ): Promise<SignedRequest> {
    await fleet.confirmClock();
    const now = clock.now();
    // A header that the SDK moved into the query would be signed, but not enforced by every server.
    const names = new Set(Object.keys(headers));
    const options = {
      signingDate: now,
      expiresIn: URL_LIFETIME / SECOND,
      signableHeaders: names,
      unhoistableHeaders: names,
    };
    const signed = await explaining(bucket, key, () => getSignedUrl(bucket.client, command, options));
    return { url: signed, headers, expiresAt: new Date(now.getTime() + URL_LIFETIME) };
  }

  const fleet: FleetStorage = {
    storage: withRetries(s3),
    protection: isLocking ? 'object_lock' : 'none',
    ignoresMd5: false,
    history: versions
      ? {
          findTampering: (folder, signal) => findTampering(bucket, folder, signal),
          undoTampering: (folder) => undoTampering(bucket, folder),
        }
      : undefined,
    confirmClock: () => storageClock.confirm(),
    async signGet(key) {
      const version = await retry(() => s3.versionOf(key), PATIENCE);
      return sign(key, new GetObjectCommand({ ...addressOf(bucket, key), VersionId: version }), {});
    },
    async signPut(key, content, lockedUntil) {
      const creation = await s3.creationOf(key, content, lockedUntil);
      const until = creation.ObjectLockRetainUntilDate;
      const command = new PutObjectCommand(creation);
      command.middlewareStack.add(
        (next) => (args) => {
          Object.assign((args.request as Pick<SignedRequest, 'headers'>).headers, NO_COPY);
          return next(args);
        },
        { step: 'build' },
      );
      return sign(key, command, {
        ...NO_COPY,
        'content-length': String(content.size),
        'content-md5': content.md5.toString('base64'),
        'x-amz-checksum-sha256': content.sha256.toString('base64'),
        'if-none-match': '*',
        ...(until && {
          'x-amz-object-lock-mode': 'COMPLIANCE',
          'x-amz-object-lock-retain-until-date': until.toISOString().replace('.000Z', 'Z'),
        }),
      });
    },
    resticLocation(prefix) {
      const server = bucket.endpoint?.replace(/\/$/, '') ?? `s3.${bucket.region}.amazonaws.com`;
      return `s3:${server}${posix.resolve('/', bucket.name, bucket.prefix, prefix)}`;
    },
    close: () => Promise.resolve(bucket.client.destroy()),
  };
  return fleet;
}
