import { HeadObjectCommand } from '@aws-sdk/client-s3';
import { createHmac } from 'node:crypto';
import { storageErrors } from '../../shared/storage/errors.js';
import { notTheServer } from '../../shared/storage/http.js';
import { addressOf, openBucket, type Bucket } from '../../shared/storage/s3-client.js';
import { exchange } from './exchange.js';
import type { FleetStorageOptions } from './fleet-storage.js';
import { addAccessKey } from './minio-admin.js';
import { ABSENT_KEY, type Server } from './server-make.js';

/**
 * A URL names the key that signed it, and MinIO checks no signature on an upload that calls itself a stream: whoever
 * knows a key's name can write anything that the key may. So URLs are signed with a key that may not stream.
 * A session would not do, since its token names the key that it came from.
 */
export async function minioSigner(
  bucket: Bucket,
  server: Server,
  { url, signingKey, log }: Pick<FleetStorageOptions, 'url' | 'signingKey' | 'log'>,
): Promise<Bucket> {
  const own = await bucket.client.config.credentials();
  // Derived, so that every start of every coordinator finds the same one.
  const derive = (purpose: string): string =>
    createHmac('sha256', signingKey).update(`${purpose}\n${bucket.name}\n${own.accessKeyId}`).digest('hex');
  const credentials = {
    accessKeyId: `bkp-${derive('name').slice(0, 16)}`,
    secretAccessKey: derive('secret').slice(0, 40),
  };
  const signer = await openBucket(url, { credentials: { ...credentials } });
  // A refusal for a wrong clock must not pass for one of the key.
  signer.client.config.systemClockOffset = bucket.client.config.systemClockOffset;
  async function isKnown(): Promise<boolean> {
    const { statusCode, headers } = await exchange(
      signer,
      new HeadObjectCommand(addressOf(signer, ABSENT_KEY)),
    );
    if (statusCode === 404 && !headers['x-amz-request-id']) throw notTheServer(bucket.location);
    return statusCode !== 403;
  }

  // Temporary credentials must not leave a lasting key behind.
  if (!own.sessionToken) {
    if (await isKnown()) return signer;
    const status = await addAccessKey(bucket, server, credentials, policyFor(bucket));
    // Another coordinator may have been first.
    if (await isKnown()) return signer;
    if (status === 429 || (status >= 500 && status !== 501))
      throw storageErrors.storage_unavailable(bucket.location, `it added no access key (HTTP ${status})`);
  }
  log.warn(
    'MinIO gives this key no other to sign with, so only its own policy limits devices. See docs/lock.md',
  );
  signer.client.destroy();
  return bucket;
}

function policyFor({ name }: Bucket): object {
  const Resource = [`arn:aws:s3:::${name}/*`];
  const Action = ['s3:GetObject', 's3:GetObjectVersion', 's3:PutObject', 's3:PutObjectRetention'];
  const Condition = { StringLike: { 's3:x-amz-content-sha256': ['STREAMING-*'] } };
  return {
    Version: '2012-10-17',
    Statement: [
      { Effect: 'Allow', Action, Resource },
      { Effect: 'Deny', Action: ['s3:PutObject'], Resource, Condition },
    ],
  };
}
