import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { posix } from 'node:path';
import { SECOND } from '../../shared/clock.js';
import { withRetries } from '../../shared/storage/retrying.js';
import { openBucket } from '../../shared/storage/s3-client.js';
import { S3Storage } from '../../shared/storage/s3.js';
import type { SignedRequest } from '../../shared/storage/signed-request.js';
import { URL_LIFETIME, type FleetStorage, type FleetStorageOptions } from './fleet-storage.js';

/** Agents reach the bucket directly, with URLs that the bucket itself checks. */
export async function openFleetBucket({ url, clock }: FleetStorageOptions): Promise<FleetStorage> {
  const bucket = await openBucket(url);
  const s3 = new S3Storage(bucket);

  async function sign(
    key: string,
    command: GetObjectCommand | PutObjectCommand,
    headers: Record<string, string>,
  ): Promise<SignedRequest> {
    const now = clock.now();
    // A header that the SDK moved into the query would be signed, but not enforced by every server.
    const names = new Set(Object.keys(headers));
    const options = {
      signingDate: now,
      expiresIn: URL_LIFETIME / SECOND,
      signableHeaders: names,
      unhoistableHeaders: names,
    };
    const signed = await s3.explaining(key, () => getSignedUrl(bucket.client, command, options));
    return { url: signed, headers, expiresAt: new Date(now.getTime() + URL_LIFETIME) };
  }

  return {
    storage: withRetries(s3),
    signGet: async (key) => sign(key, new GetObjectCommand(s3.addressOf(key)), {}),
    signPut: async (key, content) =>
      sign(key, new PutObjectCommand(s3.creationOf(key, content)), {
        'content-length': String(content.size),
        'content-md5': content.md5.toString('base64'),
        'x-amz-checksum-sha256': content.sha256.toString('base64'),
        'if-none-match': '*',
      }),
    resticLocation(prefix) {
      const server = bucket.endpoint?.replace(/\/$/, '') ?? `s3.${bucket.region}.amazonaws.com`;
      return `s3:${server}${posix.resolve('/', bucket.name, bucket.prefix, prefix)}`;
    },
    close: () => Promise.resolve(bucket.client.destroy()),
  };
}
