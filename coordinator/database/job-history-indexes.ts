import { DAY, SECOND } from '../../shared/clock.js';
import type { Collections } from './collections.js';

export function createJobHistoryIndexes(db: Collections): Promise<unknown> {
  return Promise.all([
    db.jobs.createIndexes([{ key: { device_id: 1, finished_at: 1, kind: 1, state: 1 } }]),
    db.job_logs.createIndexes([
      { key: { job_id: 1, fence: 1 } },
      { key: { updated_at: 1 }, expireAfterSeconds: (30 * DAY) / SECOND },
    ]),
  ]);
}
