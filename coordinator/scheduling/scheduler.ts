import { groupBy } from '../../shared/group-by.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import type { Device } from '../fleet/devices.js';
import { newJob } from '../jobs/job.js';
import { cancelJobsOfDeleted } from '../jobs/queue.js';
import { nextOccurrence } from './occurrences.js';

const BATCH = 5000;

type DueDevice = Pick<Device, '_id' | 'tenant_id' | 'backups_held_at'> & {
  schedule: string;
  next_due_at: Date;
};

/**
 * One tick: queues a backup for every device that is due. Any number of coordinators may tick at once,
 * or die in mid-tick, since unique indexes refuse a second pending backup and a second job for an occurrence.
 */
export async function queueDueBackups(context: Context): Promise<void> {
  const { db, clock } = context;
  for (;;) {
    const now = clock.now();
    const due = await db.devices
      .find({ next_due_at: { $lte: now } }, { limit: BATCH })
      .project<DueDevice>({ tenant_id: 1, schedule: 1, next_due_at: 1, backups_held_at: 1 })
      .toArray();
    if (due.length === 0) return;

    const jobs = due
      .filter((device) => !device.backups_held_at)
      .map((device) => ({ ...newJob(device, 'backup', now), due_at: device.next_due_at }));
    if (jobs.length > 0) await unlessDuplicate(db.jobs.insertMany(jobs, { ordered: false }));
    await markQueued(context, due, now);
    if (due.length < BATCH) return;
  }
}

/**
 * To follow every queuing. Makes each device next due after `now`, however many occurrences it missed,
 * working per distinct schedule.
 */
export async function markQueued(
  context: Context,
  devices: Pick<Device, '_id' | 'schedule'>[],
  now: Date,
): Promise<void> {
  const { db } = context;
  const scheduled = devices.flatMap(({ _id, schedule }) => (schedule === null ? [] : { _id, schedule }));
  const writes = [...groupBy(scheduled, ({ schedule }) => schedule)].map(([schedule, alike]) => ({
    updateMany: {
      // A device that was rescheduled meanwhile keeps its new time.
      filter: { _id: { $in: alike.map(({ _id }) => _id) }, schedule, next_due_at: { $lte: now } },
      update: { $set: { next_due_at: nextOccurrence(schedule, now) } },
      hint: '_id_',
    },
  }));
  const result = writes.length > 0 ? await db.devices.bulkWrite(writes, { ordered: false }) : undefined;
  // A deleted device is never due, so it is among those that did not match.
  if (result?.matchedCount !== devices.length) await cancelJobsOfDeleted(context, devices);
}
