import { S3Client } from '@aws-sdk/client-s3';
import { MINUTE, SECOND } from '../clock.js';
import { storageErrors } from './errors.js';

export interface Bucket {
  client: S3Client;
  name: string;
  /** Empty, or ending in a slash. */
  prefix: string;
  region: string;
  /** Set for any server other than AWS's. */
  endpoint: string | undefined;
}

const S3_URL = /^s3:\/\/([a-z0-9][a-z0-9.-]+)((?:\/[^/?#]+)*)\/?$/;

/** Reaches `s3://bucket/prefix` with the AWS SDK's usual variables and files. */
export async function openBucket(url: string): Promise<Bucket> {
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
    forcePathStyle: endpoint !== undefined,
    maxAttempts: 1,
    // Left to itself the SDK adds checksums that a presigned request cannot honour.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: 15 * SECOND, socketTimeout: 2 * MINUTE },
  });
  return { client, name, prefix: path ? `${path.slice(1)}/` : '', region, endpoint };
}
