import type { Context } from '../context.js';
import type { Device } from '../fleet/devices.js';
import { secureSnapshot } from '../maintenance/secure.js';
import type { Job } from './job.js';
import { queueRestore } from './queue.js';

/** The source whose snapshots are the very files that were there. */
export const RESTORES_IN_PLACE = 'files';

export interface SourcesRestored {
  jobs: Job[];
  /** The sources that have no complete snapshot from the time asked for. */
  skipped: string[];
}

/** Queues a restore of each source's newest complete snapshot: files in place, and anything else to the restore folder. */
export async function restoreSources(
  context: Context,
  device: Device,
  { before, overwrite }: { before?: Date; overwrite: boolean },
): Promise<SourcesRestored> {
  const restored: SourcesRestored = { jobs: [], skipped: [] };
  for (const { name } of device.sources) {
    const wanted = {
      device_id: device._id,
      'source.name': name,
      complete: true,
      ...(before && { time: { $lte: before } }),
    };
    const snapshot = await context.db.snapshots.findOne(wanted, { sort: { time: -1 } });
    if (!snapshot) {
      restored.skipped.push(name);
      continue;
    }
    const { snapshot_id, source } = snapshot;
    const how = {
      include: [],
      target: null,
      overwrite,
      live: false,
      in_place: source.plugin === RESTORES_IN_PLACE,
    };
    restored.jobs.push(
      await queueRestore(context, device, { from_device_id: device._id, snapshot_id, source, ...how }),
    );
    if (snapshot.expires_at) await secureSnapshot(context, snapshot);
  }
  return restored;
}
