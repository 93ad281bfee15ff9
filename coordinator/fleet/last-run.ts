import { measureVolumes } from '../capacity/volumes.js';
import type { Context } from '../context.js';
import { describeFailure, storedCommits, type Job } from '../jobs/job.js';
import type { Device } from './devices.js';
import { resettle } from './settle.js';
import type { Reason } from './state.js';

const MAX_MESSAGE_LENGTH = 300;

/** Carries a finished backup over to its device's state. Safe to repeat, and in any order. */
export async function recordRun(context: Context, job: Job): Promise<void> {
  const measured = job.state === 'succeeded' && { volumes: await measureVolumes(context, job.device_id) };
  await resettle(context, [job.device_id], (device) => ({ ...afterRun(device, job), ...measured }));
  await context.db.jobs.updateOne({ _id: job._id }, { $unset: { unrecorded: true } });
}

/**
 * Records the runs whose coordinator died before it could, or has yet to. Whatever reads states calls this
 * first, so that a job never shows as ended beside a state that does not know it.
 */
export async function recordEndedRuns(context: Context): Promise<void> {
  for await (const job of context.db.jobs.find({ unrecorded: true })) await recordRun(context, job);
}

function afterRun(device: Device, job: Job): Device {
  const { _id: job_id, fence, finished_at } = job;
  if (!finished_at) return device;
  const [failure] = job.state === 'failed' ? (job.failures ?? []) : [];
  const isLast = fence > (device.last_run?.fence ?? 0);

  if (failure) {
    const message = describeFailure(failure).slice(0, MAX_MESSAGE_LENGTH).toWellFormed();
    const last_run = { job_id, fence, finished_at, failure: { reason: reasonFor(job), message } };
    return isLast ? { ...device, last_run } : device;
  }
  const success = { last_success_at: finished_at };
  // A success ends the problem that was acknowledged, so that the next one is heard.
  if (isLast) {
    return {
      ...device,
      ...success,
      last_run: { job_id, fence, finished_at, failure: null },
      acknowledgement: null,
    };
  }
  return device.last_success_at && device.last_success_at >= finished_at ? device : { ...device, ...success };
}

function reasonFor(job: Job): Reason {
  if (storedCommits(job).some(({ complete }) => !complete)) return 'incomplete';
  return job.failures?.every(({ code }) => code === 'attempt_interrupted') ? 'offline' : 'error';
}
