import { planRetention, type Candidate, type Verdict } from '../../shared/retention/plan.js';
import type { Context } from '../context.js';
import { readSingleton } from '../database/singletons.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { effectiveRetention, type EffectiveRetention } from '../fleet/retention.js';
import { getTenant } from '../fleet/tenants.js';
import { OPEN_STATES } from '../jobs/job.js';
import type { Owner } from '../repositories/managed.js';
import type { SnapshotRecord } from '../repositories/snapshots.js';
import type { Retention } from '../../shared/retention/policy.js';

export type CatalogEntry = Candidate & Pick<SnapshotRecord, 'expires_at' | 'forgotten'>;

/** A device that has been deleted or retired keeps the retention that it had. */
export async function retentionOf(
  context: Context,
  { tenant_id, device_id }: Owner,
): Promise<EffectiveRetention> {
  const [device, tenant, platform] = await Promise.all([
    context.db.devices.findOne({ _id: device_id }),
    getTenant(context, {}, tenant_id),
    readPlatformSettings(context),
  ]);
  return effectiveRetention(device, tenant, platform);
}

/** What would be in force if the device had no policy of its own. */
export async function inheritedRetentionOf(context: Context, owner: Owner): Promise<EffectiveRetention> {
  const profile_id = (await context.db.devices.findOne({ _id: owner.device_id }))?.profile_id;
  const retention = profile_id && (await context.db.profiles.findOne({ _id: profile_id }))?.retention;
  if (retention) return { retention, source: 'profile' };
  const tenant = await getTenant(context, {}, owner.tenant_id);
  return effectiveRetention(null, tenant, await readPlatformSettings(context));
}

/** Why each of a device's snapshots stays under `policy`, newest first. The preview and the real thing both come from here. */
export async function judgeSnapshots(
  context: Context,
  deviceId: string,
  policy: Retention,
): Promise<Verdict<CatalogEntry>[]> {
  const { db, clock } = context;
  const projection = {
    snapshot_id: 1,
    'source.name': 1,
    time: 1,
    complete: 1,
    pinned: 1,
    forgotten: 1,
    expires_at: 1,
  };
  const [record, deletionHold, restoring, catalog] = await Promise.all([
    db.repositories.findOne({ _id: deviceId }),
    readSingleton(db, 'deletion_hold'),
    db.jobs.distinct('restore.snapshot_id', {
      'restore.from_device_id': deviceId,
      state: { $in: OPEN_STATES },
    }),
    db.snapshots.find({ device_id: deviceId }, { projection }).toArray(),
  ]);

  const entries = catalog.map(
    ({ snapshot_id: id, source, time, complete, pinned, forgotten, expires_at }): CatalogEntry => {
      const holds = {
        pinned,
        'being restored': restoring.includes(id),
        'its source is on hold': record?.held_sources.includes(source.name),
        'all deletion is on hold': deletionHold,
      };
      const keptFor = Object.entries(holds).flatMap(([reason, applies]) => (applies ? [reason] : []));
      return { id, source: source.name, time, complete, keptFor, forgotten, expires_at };
    },
  );
  // One that was forgotten by hand takes no rule's place.
  const verdicts = [
    ...planRetention(
      entries.filter(({ forgotten }) => !forgotten),
      policy,
      clock.now(),
    ),
    ...entries
      .filter(({ forgotten }) => forgotten)
      .map((snapshot) => ({ snapshot, reasons: snapshot.keptFor ?? [] })),
  ];
  return verdicts.sort((a, b) => b.snapshot.time.getTime() - a.snapshot.time.getTime());
}
