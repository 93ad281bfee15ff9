import { Admission } from '../../coordinator/jobs/admission.js';
import { endAttempt, startAttempt } from '../../coordinator/jobs/attempts.js';
import type { Context } from '../../coordinator/context.js';
import type { Job } from '../../coordinator/jobs/job.js';
import { leaseOf } from '../../coordinator/jobs/lease.js';

export interface ApiDevice {
  id: string;
  name: string;
  state: string;
  schedule: string | null;
  next_due_at: string | null;
  stale_at: string | null;
  last_success_at: string | null;
}

/** Starts these pending backups as a dispatcher would, with no agent. Gives those that the limits let in. */
export async function startBackups(context: Context, pending: Job[]) {
  await new Admission(context).offer(pending);
  const started = await Promise.all(pending.map((job) => startAttempt(context, job)));
  return started.filter((job) => job !== undefined);
}

/** Ends a running backup as though each of its sources had been committed. */
export async function succeed(context: Context, job: Job) {
  const figures = { files: 0, bytesTotal: 0, bytesTransferred: 0, bytesStored: 0 };
  const commits = job.sources!.map(({ name }) => ({
    source: name,
    snapshot_id: job._id,
    tree: '',
    time: context.clock.now(),
    complete: true,
    figures,
    stored: true,
  }));
  await context.db.jobs.updateOne({ _id: job._id }, { $set: { commits } });
  await endAttempt(context, leaseOf(job), { how: 'reported', failures: [], warnings: [] });
}
