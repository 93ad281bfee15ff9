import { watchFleet } from '../../coordinator/alerts/watch.js';
import { RecentFigures } from '../../coordinator/capacity/recent-figures.js';
import type { Hold } from '../../coordinator/anomaly/holds.js';
import type { FreeSpace } from '../../coordinator/capacity/saturation.js';
import { Courier } from '../../coordinator/delivery/courier.js';
import { MasterKey } from '../../coordinator/keys/master-key.js';
import { newId } from '../../coordinator/database/ids.js';
import { resettle } from '../../coordinator/fleet/settle.js';
import { establishRecord, type RepositoryRecord } from '../../coordinator/maintenance/record.js';
import type { Rig } from './coordinator-rig.js';
import { until } from './processes.js';

const NEVER = new Date('9999-01-01');

/** A new device whose repository's record has these fields. Maintenance and verification leave it as it is. */
export async function repositoryWith(rig: Rig, tenant: string, fields: Partial<RepositoryRecord>) {
  const device_id = await rig.addDevice({ tenant });
  await establishRecord(rig.context, { tenant_id: tenant, device_id });
  const $set = { ...fields, due_at: NEVER, verify_at: NEVER };
  await rig.context.db.repositories.updateOne({ _id: device_id }, { $set });
  return device_id;
}

export function holdOn(rig: Rig, source: string): Hold {
  const time = rig.clock.now();
  const last_good = { id: 'a'.repeat(64), time };
  return { source, kind: 'ransomware', share: 0.8, snapshot_id: 'b'.repeat(64), time, last_good };
}

/** Ends a backup of a device now, in failure if there is an error. */
export function endRun(rig: Rig, device: string, error?: string) {
  const finished_at = rig.clock.now();
  const run = { job_id: newId(), fence: 1, finished_at };
  return resettle(rig.context, [device], (before) =>
    error
      ? { ...before, last_run: { ...run, failure: { reason: 'error', message: error } } }
      : {
          ...before,
          last_run: { ...run, failure: null },
          last_success_at: finished_at,
          acknowledgement: null,
        },
  );
}

/** One pass of the watch, by default on storage that has no end. */
export function watch(rig: Rig, free: Omit<FreeSpace, 'explanation'> = { basis: 'none', bytes: null }) {
  const freeSpace = () => Promise.resolve({ ...free, explanation: '' });
  return until(() =>
    watchFleet({ ...rig.context, freeSpace, recentFigures: new RecentFigures(rig.context) }),
  );
}

/** Tries all that is due in the outbox, as one more coordinator would, and waits for the outcomes. */
export async function deliver(rig: Rig, log = rig.context.log) {
  const masterKey = new MasterKey(rig.masterKey);
  const courier = new Courier({ ...rig.context, log, masterKey, consoleUrl: undefined, webhookNetworks: [] });
  await courier.sendDue();
  const due = { state: 'pending', due_at: { $lte: rig.clock.now() } } as const;
  await until(async () => !(await rig.context.db.deliveries.findOne(due)));
  await courier.close();
}
