import type { Snapshot } from '../../shared/repository/snapshots.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';
import { blankDevice } from '../fleet/device-editor.js';
import type { Device } from '../fleet/devices.js';
import { resettle } from '../fleet/settle.js';
import type { Source } from '../fleet/sources.js';
import { blankTenant } from '../fleet/tenants.js';
import type { Owner } from '../repositories/managed.js';
import { parentSnapshot, type SnapshotRecord } from '../repositories/snapshots.js';

// Records for what storage holds, and the copy of the database does not know.

export function recoveredName(id: string): string {
  return `recovered-${id}`;
}

/** It has no sources and no schedule, since storage does not say what they were. */
export async function adoptDevice(
  context: Context,
  { tenant_id, device_id }: Owner,
): Promise<{ device: Device; isNewCustomer: boolean }> {
  const { db, clock } = context;
  const tenant = { ...blankTenant(recoveredName(tenant_id), clock.now()), _id: tenant_id };
  const isNewCustomer = Boolean(await unlessDuplicate(db.tenants.insertOne(tenant)));
  const device = { ...blankDevice(tenant_id, recoveredName(device_id), clock.now()), _id: device_id };
  await db.devices.insertOne(device);
  await resettle(context, [device_id]);
  return { device, isNewCustomer };
}

export async function adoptSnapshots(context: Context, device: Device, found: Snapshot[]): Promise<void> {
  if (found.length === 0) return;
  const oldestFirst = found.toSorted((a, b) => a.time.getTime() - b.time.getTime());
  await context.db.snapshots.insertMany(oldestFirst.map((snapshot) => recordOf(device, snapshot)));

  // Else a device that was backed up all along would come back stale, or failing.
  const newest = await Promise.all(
    device.sources.map(({ name }) => parentSnapshot(context, device._id, name)),
  );
  if (newest.length === 0 || !newest.every((snapshot) => snapshot?.complete)) return;
  const last_success_at = new Date(Math.min(...newest.map((snapshot) => snapshot!.time.getTime())));
  const knownUntil = device.last_run?.finished_at ?? device.last_success_at;
  if (knownUntil && knownUntil >= last_success_at) return;
  await resettle(context, [device._id], (stored) => ({ ...stored, last_success_at, last_run: null }));
}

function recordOf(device: Device, snapshot: Snapshot): SnapshotRecord {
  const { id: snapshot_id, tree, time, complete, totals } = snapshot;
  return {
    _id: newId(),
    tenant_id: device.tenant_id,
    device_id: device._id,
    snapshot_id,
    job_id: null,
    source: device.sources.find(({ name }) => name === snapshot.source) ?? asFiles(snapshot),
    tree,
    time,
    complete,
    figures: { files: 0, bytesTotal: 0, ...totals, bytesTransferred: 0, bytesStored: 0 },
    // No coordinator made it, so it is not retention's to judge.
    ...(snapshot.source === undefined && { pinned: true }),
  };
}

/** Whatever plugin made it, it restores as files. */
function asFiles({ source, paths }: Snapshot): Source {
  return { name: source ?? 'foreign', plugin: 'files', config_json: JSON.stringify({ paths }), needs: [] };
}
