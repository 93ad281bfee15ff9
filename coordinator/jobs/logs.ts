import type { LogLevel } from '../../shared/protocol.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { describeFailure, type Failure } from './job.js';
import type { Lease } from './lease.js';

export interface LogLine {
  /** By the device's clock. */
  time: Date;
  level: LogLevel;
  source: string;
  message: string;
}

/** What an agent has reported of an attempt. It is for display, and is never trusted. */
export interface ReportedLog {
  lines: LogLine[];
  /** How many lines there were, those left out too. */
  written: number;
}

/** One attempt's log. MongoDB removes it some time after `updated_at`, and copies of the database leave it out. */
export interface AttemptLog extends Partial<ReportedLog> {
  _id: string;
  job_id: string;
  fence: number;
  /** The attempt's number in its job. */
  attempt: number;
  /** Why the coordinator held that it had failed. The job itself keeps only the last attempt's. */
  errors?: string[];
  updated_at: Date;
}

const MAX_ERRORS = 10;
/** Of a job that was interrupted time and again, the last attempts are the ones that tell. */
const ATTEMPTS_SHOWN = 10;

const idOf = ({ jobId, fence }: Lease): string => `${jobId}:${fence}`;

/** Keeps the longest log of the job's newest attempt, even a canceled one. Safe to repeat. */
export async function recordLog({ db, clock }: Context, lease: Lease, log: ReportedLog): Promise<void> {
  const { jobId: job_id, deviceId: device_id, fence } = lease;
  const job = await db.jobs.findOne({ _id: job_id, device_id, fence }, { projection: { attempts: 1 } });
  if (!job?.attempts) return;
  await unlessDuplicate(
    db.job_logs.updateOne(
      { _id: idOf(lease), written: { $not: { $gte: log.written } } },
      { $set: { ...log, job_id, fence, attempt: job.attempts, updated_at: clock.now() } },
      { upsert: true },
    ),
  );
}

export async function recordFailures(
  { db, clock }: Context,
  lease: Lease,
  attempt: number,
  failures: Failure[],
): Promise<void> {
  if (failures.length === 0) return;
  const errors = failures.slice(0, MAX_ERRORS).map(describeFailure);
  await db.job_logs.updateOne(
    { _id: idOf(lease) },
    { $set: { job_id: lease.jobId, fence: lease.fence, attempt, errors, updated_at: clock.now() } },
    { upsert: true },
  );
}

/** Oldest first. */
export async function logsOf({ db }: Context, job_id: string): Promise<AttemptLog[]> {
  const newest = db.job_logs.find({ job_id }, { sort: { fence: -1 }, limit: ATTEMPTS_SHOWN });
  return (await newest.toArray()).reverse();
}
