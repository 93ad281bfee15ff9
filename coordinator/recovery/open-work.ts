import { SECOND } from '../../shared/clock.js';
import { voidSessionsAndLinks } from '../access/sessions.js';
import type { Context } from '../context.js';
import { OPEN_STATES } from '../jobs/job.js';
import { cancelJobs, queueBackup } from '../jobs/queue.js';

/** Ends what was under way when the copy was made. Gives the ids of the restores that it canceled. */
export async function endOpenWork(context: Context): Promise<string[]> {
  const { db, clock } = context;
  const open = { state: { $in: OPEN_STATES } };
  const jobs = await db.jobs.find(open, { projection: { kind: 1, device_id: 1 } }).toArray();
  await db.jobs.updateMany(open, { $push: { warnings: 'The coordinator was recovered from storage.' } });
  await cancelJobs(context, {});
  // One that reached storage is in the catalogue by now, and the packs of any other may be gone.
  await db.jobs.updateMany({ 'commits.stored': false }, { $pull: { commits: { stored: false } } });

  // A backup is always safe to run again. A restore that did finish would overwrite newer work.
  const owed = new Set(jobs.filter(({ kind }) => kind === 'backup').map(({ device_id }) => device_id));
  for await (const device of db.devices.find({ deleted: false, backups_held_at: { $exists: false } })) {
    if (owed.has(device._id)) await queueBackup(context, device);
  }

  // Nobody knows how many attempts followed the copy, but no device starts one a second.
  await db.devices.updateMany({}, { $max: { fence: Math.floor(clock.now().getTime() / SECOND) } });
  await db.agents.updateMany({}, { $set: { link_id: null, recovered: true } });
  // A token works once, and may have been used since.
  await db.enrollments.deleteMany({});
  await voidSessionsAndLinks(context);
  await db.samplings.deleteMany({});
  await db.singletons.deleteOne({ _id: 'storage_in_use' });
  await db.self_backup.deleteMany({});
  return jobs.filter(({ kind }) => kind === 'restore').map(({ _id }) => _id);
}
