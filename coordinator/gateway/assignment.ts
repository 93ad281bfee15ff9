import type * as wire from '../../shared/generated/bkp/v1/job.js';
import type { Source } from '../fleet/sources.js';
import { unsavedSources, type Job } from '../jobs/job.js';
import type { KeyedContext } from '../sources/accept.js';
import { revealedConfig } from '../sources/secrets.js';
import { parentSnapshot } from '../repositories/snapshots.js';

/** What to tell the agent about an attempt that has just started. Undefined if nothing is left to do. */
export async function assignmentFor(context: KeyedContext, job: Job): Promise<wire.Job | undefined> {
  const lease = { jobId: job._id, fence: job.fence };
  if (job.restore) {
    const { from_device_id, snapshot_id, source, include, target, overwrite, live, in_place } = job.restore;
    const restore: wire.Restore = {
      fromDeviceId: from_device_id,
      snapshotId: snapshot_id,
      // Writing files needs no settings, and the device may not be the one whose secrets they are.
      source: live
        ? onTheWire(context, source)
        : { name: source.name, plugin: source.plugin, configJson: '{}' },
      include,
      target: target ?? '',
      overwrite,
      live,
      inPlace: in_place,
    };
    return { lease, work: { $case: 'restore', restore } };
  }

  const sources = unsavedSources(job);
  if (sources.length === 0) return undefined;
  const parents = await Promise.all(sources.map(({ name }) => parentSnapshot(context, job.device_id, name)));
  const backup: wire.Backup = {
    sources: sources.map((source) => onTheWire(context, source)),
    sourceNames: (job.sources ?? []).map(({ name }) => name),
    parentSnapshotIds: Object.fromEntries(
      parents
        .filter((parent) => parent !== null)
        .map(({ source, snapshot_id }) => [source.name, snapshot_id]),
    ),
  };
  return { lease, work: { $case: 'backup', backup } };
}

function onTheWire({ masterKey }: KeyedContext, source: Source): wire.Source {
  return { name: source.name, plugin: source.plugin, configJson: revealedConfig(masterKey, source) };
}
