import { GetObjectRetentionCommand, HeadObjectCommand, PutObjectRetentionCommand } from '@aws-sdk/client-s3';
import { SECOND } from '../clock.js';
import { statusOf, type Bucket } from './s3-client.js';

export interface VersionAddress {
  Bucket: string;
  Key: string;
  VersionId: string | undefined;
}

export interface Lock {
  until: Date | undefined;
  /** False for governance mode, which the bucket's owner can lift. */
  compliance: boolean;
  onHold: boolean;
}

/** A lock's end as a bucket takes it: in whole seconds, and not at all once it has passed. */
export function lockEnd(until: Date | undefined): Date | undefined {
  if (!until || until.getTime() <= Date.now()) return undefined;
  return new Date(Math.ceil(until.getTime() / SECOND) * SECOND);
}

export async function lockOf({ client }: Bucket, version: VersionAddress): Promise<Lock> {
  const head = await client.send(new HeadObjectCommand(version));
  return {
    until: head.ObjectLockRetainUntilDate,
    compliance: head.ObjectLockMode === 'COMPLIANCE',
    onHold: head.ObjectLockLegalHoldStatus === 'ON',
  };
}

/** One request as a rule: the server refuses to shorten a lock, and only then is the lock looked at. */
export async function lockVersion(bucket: Bucket, version: VersionAddress, until: Date): Promise<void> {
  const retention = { Mode: 'COMPLIANCE', RetainUntilDate: until } as const;
  try {
    await bucket.client.send(new PutObjectRetentionCommand({ ...version, Retention: retention }));
  } catch (error) {
    if (![400, 403, 409].includes(statusOf(error))) throw error;
    // Not by HEAD, which MinIO refuses for a pack that its device has marked as encrypted.
    const { Retention: lock } = await bucket.client
      .send(new GetObjectRetentionCommand(version))
      .catch((failure: unknown) => {
        // A 404 here may mean no lock, and must not pass for no object.
        throw [400, 403, 404].includes(statusOf(failure)) ? error : failure;
      });
    if (lock?.Mode !== 'COMPLIANCE' || !lock.RetainUntilDate || lock.RetainUntilDate < until) throw error;
  }
}
