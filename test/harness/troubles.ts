import type { Hold } from '../../coordinator/anomaly/holds.js';
import { establishRecord, type RepositoryRecord } from '../../coordinator/maintenance/record.js';
import type { Rig } from './coordinator-rig.js';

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
