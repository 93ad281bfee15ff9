import type { Scope } from '../../access/principal.js';
import type { Context } from '../../context.js';
import { errors } from '../../errors.js';
import { getDeviceOrRetired } from '../../fleet/devices.js';
import type { Owner } from '../../repositories/managed.js';
import { resolveSnapshot, SNAPSHOT_REFERENCE, type SnapshotRecord } from '../../repositories/snapshots.js';
import type { RouteRequest } from '../route.js';

export async function ownerIn(context: Context, scope: Scope, id: string): Promise<Owner> {
  const { _id: device_id, tenant_id } = await getDeviceOrRetired(context, scope, id);
  return { tenant_id, device_id };
}

/** A snapshot of the request's device, by default the path's `:snapshot`. */
export async function snapshotIn(
  context: Context,
  { scope, id, params }: RouteRequest<unknown, unknown>,
  reference = params.snapshot ?? '',
): Promise<SnapshotRecord> {
  const { device_id } = await ownerIn(context, scope, id);
  if (!SNAPSHOT_REFERENCE.test(reference)) throw errors.not_found('snapshot');
  return resolveSnapshot(context, device_id, reference);
}
