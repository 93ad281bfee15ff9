import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { posix } from 'node:path';
import { SECOND } from '../../shared/clock.js';
import { retry } from '../../shared/retry.js';
import { isFragileSize } from '../../shared/storage/fragile-size.js';
import { PATIENCE } from '../../shared/storage/retrying.js';
import { addressOf, explaining } from '../../shared/storage/s3-client.js';
import type { SignedRequest } from '../../shared/storage/signed-request.js';
import { altering } from './exchange.js';
import { URL_LIFETIME, type FleetStorage, type FleetStorageOptions } from './fleet-storage.js';
import { openGuardedBucket } from './guarded-bucket.js';
import { enforcesLock } from './lock-probe.js';
import { minioSigner } from './minio-signer.js';
import { minioBallast, pinsForGet, pinsForPut, type Pins } from './pins.js';
import { identifyServer } from './server-make.js';
import { findTampering, undoTampering } from './tampering.js';

/** Agents reach the bucket directly, with URLs that the bucket itself checks. */
export async function openFleetBucket(options: FleetStorageOptions): Promise<FleetStorage> {
  const { url, clock } = options;
  const { s3, storage, storageClock } = await openGuardedBucket(url, clock);
  const { bucket } = s3;
  const { versions } = await retry(() => s3.features(), PATIENCE);
  const isLocking = await retry(async () => enforcesLock(s3, await storageClock.now()), PATIENCE);
  const server = await retry(() => identifyServer(bucket), PATIENCE);
  const signer =
    server.make === 'minio' ? await retry(() => minioSigner(bucket, server, options), PATIENCE) : bucket;

  async function sign(
    key: string,
    command: GetObjectCommand | PutObjectCommand,
    pins: Pins,
    ownHeaders: Record<string, string> = {},
  ): Promise<SignedRequest> {
    await fleet.confirmClock();
    altering(command, 'build', (request) => {
      Object.assign(request.headers, pins.headers, pins.inQuery);
      Object.assign(request.query, pins.inQuery);
    });
    const headers = { ...pins.headers, ...ownHeaders };
    // A header that the SDK moved into the query would be signed, but not enforced by every server.
    const names = new Set(Object.keys({ ...headers, ...pins.inQuery }));
    return explaining(signer, key, async () => {
      // A URL ends with the temporary credentials that signed it, whatever it says itself.
      const { expiration } = await signer.client.config.credentials();
      const now = clock.now();
      const options = {
        signingDate: now,
        expiresIn: URL_LIFETIME / SECOND,
        signableHeaders: names,
        unhoistableHeaders: names,
      };
      const expiresAt = new Date(Math.min(now.getTime() + URL_LIFETIME, expiration?.getTime() ?? Infinity));
      return { url: await getSignedUrl(signer.client, command, options), headers, expiresAt };
    });
  }

  const fleet: FleetStorage = {
    storage,
    protection: isLocking ? 'object_lock' : 'none',
    ignoresMd5: false,
    history: versions
      ? {
          findTampering: (folder, signal) => findTampering(bucket, folder, signal),
          undoTampering: (folder) => storageClock.confirm().then(() => undoTampering(bucket, folder)),
        }
      : undefined,
    confirmClock: () => storageClock.confirm(),
    async signGet(key) {
      const VersionId = await retry(() => s3.versionOf(key), PATIENCE);
      return sign(key, new GetObjectCommand({ ...addressOf(bucket, key), VersionId }), pinsForGet(server));
    },
    async signPut(key, content, lockedUntil) {
      const creation = await s3.creationOf(key, content, lockedUntil);
      const until = creation.ObjectLockRetainUntilDate;
      const pins = pinsForPut(server, until !== undefined);
      const headers = {
        'content-length': String(content.size),
        'content-md5': content.md5.toString('base64'),
        'x-amz-checksum-sha256': content.sha256.toString('base64'),
        'if-none-match': '*',
        ...(until && {
          'x-amz-object-lock-mode': 'COMPLIANCE',
          'x-amz-object-lock-retain-until-date': until.toISOString().replace('.000Z', 'Z'),
        }),
      };
      if (server.make === 'minio' && isFragileSize(content.size))
        pins.headers = { ...pins.headers, ...minioBallast({ ...pins.headers, ...headers }) };
      return sign(key, new PutObjectCommand(creation), pins, headers);
    },
    resticLocation(prefix) {
      const server = bucket.endpoint?.replace(/\/$/, '') ?? `s3.${bucket.region}.amazonaws.com`;
      return `s3:${server}${posix.resolve('/', bucket.name, bucket.prefix, prefix)}`;
    },
    close() {
      for (const { client } of [bucket, signer]) client.destroy();
      return Promise.resolve();
    },
  };
  return fleet;
}
