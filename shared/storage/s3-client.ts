import type { Agent } from 'node:https';
import { S3Client, S3ServiceException, type S3ClientConfig } from '@aws-sdk/client-s3';
import { MINUTE, SECOND } from '../clock.js';
import { BkpError, messageOf } from '../coded-error.js';
import { storageErrors } from './errors.js';
import { explainRefusal, notTheServer } from './http.js';
import { checkedKey } from './key.js';

export interface Bucket {
  client: S3Client;
  name: string;
  /** Empty, or ending in a slash. */
  prefix: string;
  /** For messages. */
  location: string;
  region: string;
  /** Set for any server other than AWS's. */
  endpoint: string | undefined;
}

const S3_URL = /^s3:\/\/([a-z0-9][a-z0-9.-]+)((?:\/[^/?#]+)*)\/?$/;

/** Reaches `s3://bucket/prefix` with the AWS SDK's usual variables and files. */
export async function openBucket(
  url: string,
  { httpsAgent, credentials }: { httpsAgent?: Agent } & Pick<S3ClientConfig, 'credentials'> = {},
): Promise<Bucket> {
  const [, name, path] = S3_URL.exec(url) ?? [];
  if (name === undefined) throw storageErrors.storage_url_invalid();

  // The SDK's only switch for this is the variable. An operator who wants an instance role sets it to false.
  process.env.AWS_EC2_METADATA_DISABLED ||= 'true';
  // The SDK is pinned to a release that runs on Node 20, so its warning about later ones is noise.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const endpoint = process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL || undefined;
  const region = await new S3Client().config.region().catch(() => 'us-east-1');
  const client = new S3Client({
    region,
    endpoint,
    credentials,
    forcePathStyle: endpoint !== undefined,
    maxAttempts: 1,
    // Left to itself the SDK adds checksums that a presigned request cannot honour.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: 15 * SECOND, socketTimeout: 2 * MINUTE, httpsAgent },
  });
  const prefix = path ? `${path.slice(1)}/` : '';
  return { client, name, prefix, location: `s3://${name}${path}`, region, endpoint };
}

export function addressOf({ name, prefix }: Bucket, key: string): { Bucket: string; Key: string } {
  return { Bucket: name, Key: prefix + checkedKey(key) };
}

/** Where credentials were found once, a failure to renew them is an outage of their source. */
const reached = new WeakSet<S3Client>();

/** Runs a call to the SDK, and gives its failure one of the storage codes. */
export async function explaining<T>(bucket: Bucket, key: string, call: () => Promise<T>): Promise<T> {
  const { client, location } = bucket;
  try {
    const result = await call();
    reached.add(client);
    return result;
  } catch (error) {
    if (error instanceof BkpError) throw error;
    if (error instanceof S3ServiceException) throw explainException(bucket, key, error);
    if (error instanceof Error && error.name === 'CredentialsProviderError' && !reached.has(client)) {
      throw storageErrors.storage_credentials_missing(location);
    }
    throw storageErrors.storage_unavailable(location, messageOf(error));
  }
}

function explainException({ location, region }: Bucket, key: string, error: S3ServiceException): BkpError {
  const status = statusOf(error);
  if (status === 0) return notTheServer(location);
  // The SDK has set its clock by this answer, so the next attempt is on time.
  if (error.name === 'RequestTimeTooSkewed') {
    return storageErrors.storage_unavailable(location, "its clock is far from this machine's");
  }
  const home = error.$response?.headers['x-amz-bucket-region'] ?? region;
  if (home !== region && [301, 400].includes(status)) return storageErrors.bucket_elsewhere(location, home);
  return explainRefusal(location, key, { status, code: error.name, message: error.message });
}

/** The HTTP status with which the server refused, or 0 if the failure is of another kind. */
export function statusOf(error: unknown): number {
  if (!(error instanceof S3ServiceException)) return 0;
  const { httpStatusCode: status = 500, requestId } = error.$metadata;
  // A proxy whose server is down may say 404, with neither a code nor a request id. Nothing is missing for that.
  return status === 404 && !requestId && ['NotFound', 'Unknown'].includes(error.name) ? 0 : status;
}
