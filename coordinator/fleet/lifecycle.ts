import type { Filter } from 'mongodb';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import { errors } from '../errors.js';
import { cancelJobs } from '../jobs/queue.js';
import { revokeAgents } from './agents.js';
import { REVIEW_AT_ONCE, type Device } from './devices.js';
import { resettle } from './settle.js';
import { explainTakenName, getTenant, type Tenant } from './tenants.js';

const DEVICES_AT_ONCE = 1000;

/** Cancels their jobs, and shuts out their agents and any that a token still out there would enrol. */
async function stopWork(context: Context, ids: string[]): Promise<void> {
  const ofThese = { device_id: { $in: ids } };
  await context.db.enrollments.deleteMany(ofThese);
  await cancelJobs(context, ofThese);
  await revokeAgents(context, ofThese);
}

/** Takes devices out of the fleet, and so out of every schedule, count and alert. Their backups stay restorable. */
export async function retireDevices(context: Context, which: Filter<Device>): Promise<void> {
  const { db, clock } = context;
  const active = await db.devices.find({ ...which, deleted: false }, { projection: { _id: 1 } }).toArray();
  for (const ids of batchesOf(
    active.map(({ _id }) => _id),
    DEVICES_AT_ONCE,
  )) {
    // First, so that a call which was cut short can be made again.
    await stopWork(context, ids);
    const unlisted = { next_due_at: null, profile_id: null, default_tolerance_hours: null, state_key: null };
    await db.devices.updateMany(
      { _id: { $in: ids } },
      {
        $set: {
          deleted: true,
          deleted_at: clock.now(),
          acknowledgement: null,
          review_at: REVIEW_AT_ONCE,
          ...unlisted,
        },
      },
    );
    // And again, for a job queued meanwhile. One queued later still is canceled by whoever queued it.
    await stopWork(context, ids);
  }
}

export async function retireTenant(context: Context, { _id }: Tenant): Promise<void> {
  await context.db.tenants.updateOne({ _id }, { $min: { retired_at: context.clock.now() } });
  await retireDevices(context, { tenant_id: _id });
}

/** Puts a retired device back, with the values that it last had in force. Its backups are held, as for new hardware. */
export async function reinstateDevice(context: Context, device: Device): Promise<void> {
  const { db, clock } = context;
  const { _id, schedule, sources, staleness_hours, retention } = device;
  if (!device.deleted) throw errors.not_retired('device');
  if ((await getTenant(context, {}, device.tenant_id)).retired_at) throw errors.tenant_retired();
  if (await db.repositories.findOne({ _id, purging: true })) throw errors.repository_purging();

  // With no schedule in force, settling works out when its own is next due.
  const own = { schedule, sources, staleness_hours, retention };
  const $set = { deleted: false, own, schedule: null, backups_held_at: clock.now() };
  await db.devices
    .updateOne({ _id, deleted: true }, { $set, $unset: { deleted_at: true } })
    .catch(explainTakenName('device', device.name));
  await resettle(context, [_id]);
}

/** Readies a device for new hardware. No backup starts until `releaseDevice`, or the blank machine would become its newest snapshot. */
export async function replaceDevice(context: Context, { _id }: Device): Promise<void> {
  await context.db.devices.updateOne({ _id }, { $set: { backups_held_at: context.clock.now() } });
  await stopWork(context, [_id]);
}

export async function releaseDevice({ db }: Context, { _id }: Device): Promise<void> {
  await db.devices.updateOne({ _id }, { $unset: { backups_held_at: true } });
}
