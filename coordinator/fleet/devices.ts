import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { newId } from '../database/ids.js';
import { findPage, type Page, type PageRequest } from '../database/paging.js';
import { errors } from '../errors.js';
import { cancelJobs } from '../jobs/queue.js';
import { nextOccurrence } from '../scheduling/expression.js';
import { revokeAgents } from './agents.js';
import type { Source } from './sources.js';
import { explainTakenName } from './tenants.js';

export interface Device {
  _id: string;
  tenant_id: string;
  name: string;
  /** Five valid cron fields, or null for on demand. */
  schedule: string | null;
  /** The first occurrence after the last queuing, or after the schedule was set. */
  next_due_at: Date | null;
  sources: Source[];
  /** The highest fencing number given out. */
  fence: number;
  /** The record stays, since it says whose backups lie under its prefix. */
  deleted: boolean;
  created_at: Date;
}

type DeviceFields = Pick<Device, 'name' | 'schedule' | 'sources'>;

export async function createDevice(
  context: Context,
  tenantId: string,
  fields: DeviceFields,
): Promise<Device> {
  const now = context.clock.now();
  const device: Device = {
    _id: newId(),
    tenant_id: tenantId,
    ...fields,
    next_due_at: nextDue(fields.schedule, now),
    fence: 0,
    deleted: false,
    created_at: now,
  };
  await context.db.devices.insertOne(device).catch(explainTakenName('device', fields.name));
  return device;
}

export function findDevice({ db }: Context, scope: Scope, id: string): Promise<Device | null> {
  return db.devices.findOne({ ...scope, _id: id, deleted: false });
}

export async function getDevice(context: Context, scope: Scope, id: string): Promise<Device> {
  const device = await findDevice(context, scope, id);
  if (!device) throw errors.not_found('device');
  return device;
}

export function listDevices({ db }: Context, scope: Scope, page: PageRequest): Promise<Page<Device>> {
  return findPage(db.devices, { ...scope, deleted: false }, page);
}

export async function updateDevice(
  context: Context,
  device: Device,
  { schedule, ...changes }: Partial<DeviceFields>,
): Promise<Device> {
  // Saving the same schedule again must not skip an occurrence that is due.
  const rescheduled = schedule !== undefined && schedule !== device.schedule;
  const timing = rescheduled ? { schedule, next_due_at: nextDue(schedule, context.clock.now()) } : {};
  await context.db.devices
    .updateOne({ _id: device._id, deleted: false }, { $set: { ...changes, ...timing } })
    .catch(explainTakenName('device', changes.name));
  return getDevice(context, {}, device._id);
}

/** Stops all work for a device and hides it. Its backups stay in storage, untouched. */
export async function deleteDevice(context: Context, { _id }: Device): Promise<void> {
  // Hiding comes last, so that a delete which was cut short can be asked for again.
  await context.db.devices.updateOne({ _id }, { $set: { schedule: null, next_due_at: null } });
  await revokeAgents(context, { device_id: _id });
  await cancelJobs(context, { device_id: _id });
  await context.db.devices.updateOne({ _id }, { $set: { deleted: true } });
}

function nextDue(schedule: string | null, now: Date): Date | null {
  return schedule === null ? null : nextOccurrence(schedule, now);
}
