import { GetObjectCommand } from '@aws-sdk/client-s3';
import { createHash } from 'node:crypto';
import { hasCode, isPermanent } from '../../shared/coded-error.js';
import { explaining, type Bucket } from '../../shared/storage/s3-client.js';
import type { History, Version } from '../../shared/storage/s3-versions.js';

/** Stored objects are encrypted, so two that differ at all nearly always differ here. */
const START = 'bytes=0-63';

/** Whether a client that ignores versions reads the first one's content. */
export async function showsFirst(bucket: Bucket, { key, first, current }: History): Promise<boolean> {
  if (!first || first.size !== current?.size) return false;
  if (first.size === 0 || (first.etag !== undefined && first.etag === current.etag)) return true;

  // Under SSE-KMS an ETag is no digest of the content, and even a copy has another.
  const digestOf = ({ id }: Version, Range?: string): Promise<string> =>
    explaining(bucket, key, async () => {
      const read = new GetObjectCommand({
        Bucket: bucket.name,
        Key: bucket.prefix + key,
        VersionId: id,
        Range,
      });
      const hash = createHash('sha256');
      for await (const piece of (await bucket.client.send(read)).Body as AsyncIterable<Buffer>)
        hash.update(piece);
      return hash.digest('hex');
    });
  const agree = async (range?: string): Promise<boolean> =>
    (await digestOf(first, range)) === (await digestOf(current, range));
  try {
    return (await agree(START)) && (await agree());
  } catch (error) {
    if (isPermanent(error) && hasCode(error, 'storage_denied', 'object_missing')) return false;
    throw error;
  }
}
