import type { Context } from '../context.js';
import { RUNS_AVERAGED, volumesOf, type Run, type Volumes } from './projection.js';

/** From the device's last successful runs. Null with too few of them. */
export async function measureVolumes({ db }: Context, device_id: string): Promise<Volumes | null> {
  const snapshot = {
    bytesStored: '$$this.figures.bytesStored',
    versionBytes: '$$this.growth.versionBytes',
    isFirst: { $not: ['$$this.previous_time'] },
  };
  const runs = db.jobs.aggregate<{ run: Run }>(
    [
      { $match: { device_id, kind: 'backup', state: 'succeeded' } },
      { $sort: { _id: -1 } },
      { $limit: RUNS_AVERAGED },
      { $project: { run: { $map: { input: { $ifNull: ['$commits', []] }, in: snapshot } } } },
    ],
    { hint: { device_id: 1, _id: 1 } },
  );
  return volumesOf(await runs.map(({ run }) => run).toArray()) ?? null;
}
