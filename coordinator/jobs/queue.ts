import type { Filter } from 'mongodb';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { errors } from '../errors.js';
import type { Device } from '../fleet/devices.js';
import { markQueued } from '../scheduling/scheduler.js';
import { ATTEMPT_FIELDS, newJob, OPEN_STATES, type Job, type RestoreOrder } from './job.js';

/** Gives a new backup job, or the one that is already pending, which then waits no longer for a retry. */
export async function queueBackup(context: Context, device: Device): Promise<Job> {
  const { db, clock } = context;
  if (device.backups_held_at) throw errors.backups_held();
  const now = clock.now();
  let job: Job | null = null;
  // The pending job that refused ours may start before we have read it.
  while (!job) {
    const fresh = newJob(device, 'backup', now);
    job = (await unlessDuplicate(db.jobs.insertOne(fresh)))
      ? fresh
      : await db.jobs.findOneAndUpdate(
          { device_id: device._id, kind: 'backup', state: 'pending' },
          { $min: { not_before: now } },
          { returnDocument: 'after' },
        );
  }
  await markQueued(context, [device], now);
  return job;
}

export async function queueRestore(context: Context, onto: Device, restore: RestoreOrder): Promise<Job> {
  const job = { ...newJob(onto, 'restore', context.clock.now()), restore };
  await context.db.jobs.insertOne(job);
  await cancelJobsOfDeleted(context, [onto]);
  return job;
}

/** Cancels whichever of these jobs have not ended. A running one loses its lease. */
export async function cancelJobs({ db, clock }: Context, which: Filter<Job>): Promise<void> {
  await db.jobs.updateMany(
    { ...which, state: { $in: OPEN_STATES } },
    { $set: { state: 'canceled', finished_at: clock.now() }, $unset: ATTEMPT_FIELDS },
  );
}

/** For after a queuing, which the deletion of its device may have overtaken. */
export async function cancelJobsOfDeleted(context: Context, devices: Pick<Device, '_id'>[]): Promise<void> {
  const ids = devices.map(({ _id }) => _id);
  const deleted = await context.db.devices.distinct('_id', { _id: { $in: ids }, deleted: true });
  if (deleted.length > 0) await cancelJobs(context, { device_id: { $in: deleted } });
}

export async function getJob({ db }: Context, scope: Scope, id: string): Promise<Job> {
  const job = await db.jobs.findOne({ ...scope, _id: id });
  if (!job) throw errors.not_found('job');
  return job;
}

export type OpenJob = Pick<
  Job,
  '_id' | 'device_id' | 'kind' | 'state' | 'fence' | 'not_before' | 'ready_until' | 'slot'
> & {
  commits?: { stored: boolean }[];
};

/** The pending and running jobs of these devices. */
export function openJobsOf({ db }: Context, deviceIds: string[]): Promise<OpenJob[]> {
  return db.jobs
    .find({ state: { $in: OPEN_STATES }, device_id: { $in: deviceIds } })
    .hint({ state: 1, device_id: 1 })
    .project<OpenJob>({
      device_id: 1,
      kind: 1,
      state: 1,
      fence: 1,
      not_before: 1,
      ready_until: 1,
      slot: 1,
      'commits.stored': 1,
    })
    .toArray();
}

/**
 * Which of one device's open jobs may start now. A restore starts even beside a running backup,
 * and no backup starts while a restore is open: it would save a tree that is half restored.
 */
export function nextToStart(open: OpenJob[], now: Date): OpenJob | undefined {
  const kind = open.some((job) => job.kind === 'restore') ? 'restore' : 'backup';
  const candidates = open.filter((job) => job.kind === kind);
  if (candidates.some(({ state }) => state === 'running')) return undefined;
  return candidates
    .filter((job) => job.not_before <= now && !job.commits?.some(({ stored }) => !stored))
    .sort((a, b) => a._id.localeCompare(b._id))[0];
}

/** No limit holds up a restore. */
export function needsSlot(job: OpenJob): boolean {
  return job.kind === 'backup' && !job.slot;
}
