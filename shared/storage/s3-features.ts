import { GetBucketVersioningCommand, GetObjectLockConfigurationCommand } from '@aws-sdk/client-s3';
import { explaining, statusOf, type Bucket } from './s3-client.js';

export interface BucketFeatures {
  versions: boolean;
  /** What the bucket says of itself. The coordinator also proves it. */
  locks: boolean;
}

/** How a server says that a feature is off, or that it has never heard of it. */
const WITHOUT_FEATURE = [404, 405, 501];

export function featuresOf(bucket: Bucket): Promise<BucketFeatures> {
  const { client, name: Bucket } = bucket;
  const unlessAbsent = (error: unknown): undefined => {
    if (!WITHOUT_FEATURE.includes(statusOf(error)) || (error as Error).name === 'NoSuchBucket') throw error;
    return undefined;
  };
  return explaining(bucket, '', async () => {
    const versioning = await client.send(new GetBucketVersioningCommand({ Bucket })).catch(unlessAbsent);
    if (!versioning?.Status) return { versions: false, locks: false };
    const locking = await client.send(new GetObjectLockConfigurationCommand({ Bucket })).catch(unlessAbsent);
    return { versions: true, locks: locking?.ObjectLockConfiguration?.ObjectLockEnabled === 'Enabled' };
  });
}
