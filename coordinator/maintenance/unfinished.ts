import { DAY } from '../../shared/clock.js';
import { fromNow, type Context } from '../context.js';
import { OPEN_STATES } from '../jobs/job.js';

/** From the first failure since a success, so that a device which always fails does not pile up packs. */
const RESUMING_TIME = 30 * DAY;

/** Whether a backup may still build on the packs that no index lists: one that is open, or the next after a failure. */
export async function backupIsUnfinished({ db, clock }: Context, device_id: string): Promise<boolean> {
  const backups = { device_id, kind: 'backup' } as const;
  if (await db.jobs.findOne({ ...backups, state: { $in: OPEN_STATES } })) return true;
  const success = await db.jobs.findOne({ ...backups, state: 'succeeded' }, { sort: { finished_at: -1 } });
  const firstFailure = await db.jobs.findOne(
    { ...backups, finished_at: { $gt: success?.finished_at ?? new Date(0) } },
    { sort: { finished_at: 1 } },
  );
  return firstFailure !== null && firstFailure.finished_at! > fromNow(clock, -RESUMING_TIME);
}
