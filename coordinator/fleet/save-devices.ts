import type { AnyBulkWriteOperation } from 'mongodb';
import { BkpError } from '../../shared/coded-error.js';
import { groupBy } from '../../shared/group-by.js';
import type { Principal } from '../access/principal.js';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import { unlessDuplicate } from '../database/failures.js';
import type { KeyedContext } from '../sources/accept.js';
import { DeviceEditor } from './device-editor.js';
import { getDevice, type Device } from './devices.js';
import type { DeviceChanges, NamedDeviceChanges } from './fields.js';
import { writeIfUnchanged } from './settle.js';
import { explainTakenName } from './tenants.js';

const ROWS_AT_ONCE = 1000;

export async function createDevice(
  context: KeyedContext,
  principal: Principal,
  tenantId: string,
  fields: NamedDeviceChanges,
): Promise<Device> {
  const editor = await DeviceEditor.open(context, principal, [], [fields]);
  const device = await editor.create(tenantId, fields);
  await context.db.devices.insertOne(device).catch(explainTakenName('device', fields.name));
  return device;
}

export async function updateDevice(
  context: KeyedContext,
  principal: Principal,
  device: Device,
  changes: DeviceChanges,
): Promise<Device> {
  const editor = await DeviceEditor.open(context, principal, [device], [changes]);
  const changed = await editor.change(device, changes);
  const { matchedCount } = await context.db.devices
    .bulkWrite([writeIfUnchanged(device, changed)])
    .catch(explainTakenName('device', changes.name));
  if (matchedCount > 0) return changed;
  return updateDevice(context, principal, await getDevice(context, {}, device._id), changes);
}

export interface DeviceRow {
  /** The caller has checked that the principal may see this customer. */
  tenant_id: string;
  /** As `deviceFields` parses them. What is left out stays as it is. */
  fields: NamedDeviceChanges;
}

export type RowOutcome =
  { outcome: 'created' | 'updated'; device: Device } | { outcome: 'refused'; error: BkpError };

/**
 * Creates each device, or changes the one of that name, by the rules for a single device. A row that is refused
 * changes nothing and stops no other. Gives one outcome for each row, in order.
 */
export async function saveDevicesByName(
  context: KeyedContext,
  principal: Principal,
  rows: DeviceRow[],
): Promise<RowOutcome[]> {
  const outcomes: RowOutcome[] = [];
  for (const batch of batchesOf(rows, ROWS_AT_ONCE))
    outcomes.push(...(await saveBatch(context, principal, batch)));
  return outcomes;
}

/** What makes two rows the same device. */
export const keyOf = (tenantId: string, name: string): string => `${tenantId}/${name}`;

async function saveBatch(
  context: KeyedContext,
  principal: Principal,
  rows: DeviceRow[],
): Promise<RowOutcome[]> {
  const found = await findByName(context, rows);
  const editor = await DeviceEditor.open(
    context,
    principal,
    found,
    rows.map(({ fields }) => fields),
  );
  const stored = new Map(found.map((device) => [keyOf(device.tenant_id, device.name), device]));
  const edited = new Map<string, Device>();

  const outcomes: RowOutcome[] = [];
  for (const { tenant_id, fields } of rows) {
    const key = keyOf(tenant_id, fields.name);
    const known = edited.get(key) ?? stored.get(key);
    try {
      const device = await (known ? editor.change(known, fields) : editor.create(tenant_id, fields));
      edited.set(key, device);
      outcomes.push({ outcome: known ? 'updated' : 'created', device });
    } catch (error) {
      if (!(error instanceof BkpError)) throw error;
      outcomes.push({ outcome: 'refused', error });
    }
  }
  if (edited.size === 0) return outcomes;

  const writes = [...edited].map(([key, device]): AnyBulkWriteOperation<Device> => {
    const before = stored.get(key);
    return before ? writeIfUnchanged(before, device) : { insertOne: { document: device } };
  });
  const result = await unlessDuplicate(context.db.devices.bulkWrite(writes, { ordered: false }));
  if (result && result.insertedCount + result.matchedCount === writes.length) return outcomes;

  // Another writer got to some of these devices first. Their rows are done again, on what it left.
  const saved = new Set((await findByName(context, rows)).map(({ stamp }) => stamp));
  const isLost = ({ tenant_id, fields }: DeviceRow): boolean => {
    const device = edited.get(keyOf(tenant_id, fields.name));
    return device !== undefined && !saved.has(device.stamp);
  };
  const redone = await saveDevicesByName(context, principal, rows.filter(isLost));
  const lost = rows.map(isLost);
  return outcomes.map((first, position) => {
    const second = (lost[position] && redone.shift()) || first;
    // If it is still the device that this row made, the other writer only changed it afterwards.
    const isOurs =
      first.outcome === 'created' && 'device' in second && second.device._id === first.device._id;
    return isOurs ? { ...second, outcome: 'created' } : second;
  });
}

export function findByName({ db }: Context, rows: DeviceRow[]): Promise<Device[]> {
  const wanted = [...groupBy(rows, (row) => row.tenant_id)].map(([tenant_id, some]) => ({
    tenant_id,
    name: { $in: some.map(({ fields }) => fields.name) },
    deleted: false,
  }));
  return db.devices.find({ $or: wanted }).toArray();
}
