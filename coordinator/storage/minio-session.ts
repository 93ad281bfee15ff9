import type { Readable } from 'node:stream';
import { z } from 'zod';
import { DAY, HOUR, SECOND } from '../../shared/clock.js';
import type { Logger } from '../../shared/log.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { readBody } from '../../shared/storage/http.js';
import type { Bucket } from '../../shared/storage/s3-client.js';
import type { Server } from './server-make.js';

/** A MinIO that is full cannot store a new session, and restores must go on with the last. */
const SESSION_LIFETIME = 7 * DAY;
const RENEWAL_INTERVAL = HOUR;

type Credentials = Awaited<ReturnType<Bucket['client']['config']['credentials']>>;

const sessionSchema = z.object({
  AccessKeyId: z.string(),
  SecretAccessKey: z.string(),
  SessionToken: z.string(),
  Expiration: z.coerce.date(),
});

type Session = z.infer<typeof sessionSchema>;

/**
 * A URL names the key that signed it, and MinIO checks no signature on an upload that calls itself a stream: whoever
 * holds one URL could write anything that the key may. So URLs are signed with a session that may not stream.
 */
export function minioSessions(bucket: Bucket, server: Server, log: Logger): () => Promise<Credentials> {
  let session: Session | undefined;
  return async () => {
    const { status, text } = await askForSession(bucket, server);
    // MinIO grants none to an access key that belongs to a user, or to one that is itself temporary.
    if (!session && status >= 400 && status < 500 && status !== 429) {
      log.warn('MinIO grants this key no session, so only its own policy limits devices. See docs/lock.md');
      return bucket.client.config.credentials();
    }
    const fields = [...text.matchAll(/<(\w+)>([^<]+)</g)].map(([, name, value]) => [name, value]);
    session = sessionSchema.safeParse(Object.fromEntries(fields)).data ?? session;
    const left = (session?.Expiration.getTime() ?? 0) - Date.now();
    if (!session || left <= 0)
      throw storageErrors.storage_unavailable(bucket.location, `it gave no session (HTTP ${status})`);
    return {
      accessKeyId: session.AccessKeyId,
      secretAccessKey: session.SecretAccessKey,
      sessionToken: session.SessionToken,
      // The SDK asks again by then.
      expiration: new Date(Date.now() + Math.min(left, RENEWAL_INTERVAL)),
    };
  };
}

function policyFor({ name, prefix }: Bucket): object {
  const Resource = [`arn:aws:s3:::${name}/${prefix}*`];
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

/** STS's `AssumeRole`, which MinIO serves at its S3 address. */
export async function askForSession(
  bucket: Bucket,
  { address }: Pick<Server, 'address'>,
  policy = policyFor(bucket),
): Promise<{ status: number; text: string }> {
  const { config } = bucket.client;
  const body = new URLSearchParams({
    Action: 'AssumeRole',
    Version: '2011-06-15',
    DurationSeconds: String(SESSION_LIFETIME / SECOND),
    Policy: JSON.stringify(policy),
  }).toString();
  const headers = {
    host: address.port ? `${address.hostname}:${address.port}` : address.hostname,
    'content-type': 'application/x-www-form-urlencoded',
    'content-length': String(body.length),
  };
  const request = { ...address, method: 'POST', path: '/', headers, body };
  const signed = await (await config.signer()).sign(request, { signingService: 'sts' });
  const { response } = (await config.requestHandler.handle(signed, {})) as {
    response: { statusCode: number; body: Readable };
  };
  return { status: response.statusCode, text: String(await readBody(response.body)) };
}
