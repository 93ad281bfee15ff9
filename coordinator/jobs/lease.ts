import type { Filter } from 'mongodb';
import { fromNow, type Context } from '../context.js';
import { errors } from '../errors.js';
import type { Job, Progress } from './job.js';

/** One attempt at a job, as claimed by a device. */
export interface Lease {
  deviceId: string;
  jobId: string;
  fence: number;
}

export function leaseOf(job: Pick<Job, '_id' | 'device_id' | 'fence'>): Lease {
  return { deviceId: job.device_id, jobId: job._id, fence: job.fence };
}

/**
 * Matches the job only while this attempt has it. Every write for an attempt is conditional on this.
 * Time plays no part: a lease that is overdue is held until a coordinator takes it away.
 */
export function holding({ deviceId, jobId, fence }: Lease): Filter<Job> {
  return { _id: jobId, device_id: deviceId, state: 'running', fence };
}

export async function heldJob({ db }: Context, lease: Lease): Promise<Job> {
  const job = await db.jobs.findOne(holding(lease));
  if (!job) throw errors.lease_lost();
  return job;
}

/** For a step that writes to the repository, which counts as progress. */
export async function renewBackupLease(context: Context, lease: Lease): Promise<Job> {
  const job = await context.db.jobs.findOneAndUpdate(
    { ...holding(lease), kind: 'backup' },
    { $set: { lease_expires_at: leaseEnd(context) } },
  );
  if (job) return job;
  await heldJob(context, lease);
  throw errors.backup_lease_required();
}

/** Renews the lease only if the attempt has moved on, so that one which hangs loses it. */
export async function recordProgress(context: Context, lease: Lease, progress: Progress): Promise<void> {
  await context.db.jobs.updateOne(
    { ...holding(lease), 'progress.steps': { $not: { $gte: progress.steps } } },
    { $set: { progress, lease_expires_at: leaseEnd(context) } },
  );
}

export function leaseEnd({ clock, timing }: Context): Date {
  return fromNow(clock, timing.lease);
}
