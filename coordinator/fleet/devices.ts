import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { cancelJobs } from '../jobs/queue.js';
import { revokeAgents } from './agents.js';
import type { Plan } from './profiles.js';
import type { Acknowledgement, LastRun } from './state.js';

/**
 * Its `schedule`, `sources`, `staleness_hours` and `retention` are those in force: its own, else its
 * profile's. They are stored, with all else that `settle` derives, so that MongoDB can index them.
 */
export interface Device extends Plan {
  _id: string;
  tenant_id: string;
  name: string;
  /** What was set on the device itself. */
  own: Partial<Plan>;
  profile_id: string | null;
  profile_revision: number | null;
  /** The first occurrence after the last queuing, or after the schedule was set. */
  next_due_at: Date | null;
  last_run: LastRun | null;
  last_success_at: Date | null;
  acknowledgement: Acknowledgement | null;
  /** The tolerance that it took from the platform's default, if it did. */
  default_tolerance_hours: number | null;
  /** See `stateKey`. Null once it is deleted. */
  state_key: string | null;
  /** New with every change, so that a write can be conditional on what it was derived from. */
  stamp: string;
  /** The highest fencing number given out. */
  fence: number;
  /** The record stays, since it says whose backups lie under its prefix. */
  deleted: boolean;
  deleted_at?: Date;
  created_at: Date;
}

export function findDevice({ db }: Context, scope: Scope, id: string): Promise<Device | null> {
  return db.devices.findOne({ ...scope, _id: id, deleted: false });
}

export async function getDevice(context: Context, scope: Scope, id: string): Promise<Device> {
  const device = await findDevice(context, scope, id);
  if (!device) throw errors.not_found('device');
  return device;
}

/** Stops all work for a device and hides it. Its backups stay in storage, untouched. */
export async function deleteDevice(context: Context, { _id }: Device): Promise<void> {
  const stopWork = async (): Promise<void> => {
    await cancelJobs(context, { device_id: _id });
    await revokeAgents(context, { device_id: _id });
  };
  // First, so that a delete which was cut short can be asked for again.
  await stopWork();
  const unlisted = { next_due_at: null, profile_id: null, default_tolerance_hours: null, state_key: null };
  await context.db.devices.updateOne(
    { _id },
    { $set: { deleted: true, deleted_at: context.clock.now(), acknowledgement: null, ...unlisted } },
  );
  // And again, for a job queued meanwhile. One queued later still is canceled by whoever queued it.
  await stopWork();
}
