import type { Scope } from '../access/principal.js';
import type { Volumes } from '../capacity/projection.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import type { OwnQuota } from '../storage/device-quota.js';
import type { Plan } from './profiles.js';
import type { Acknowledgement, LastRun } from './state.js';

/**
 * Its `schedule`, `sources`, `staleness_hours` and `retention` are those in force: its own, else its
 * profile's. They are stored, with all else that `settle` derives, so that MongoDB can index them.
 */
export interface Device extends Plan, OwnQuota {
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
  /** Measured with each success, so that a customer's projection reads no jobs. Absent until then. */
  volumes?: Volumes | null;
  acknowledgement: Acknowledgement | null;
  /** The tolerance that it took from the platform's default, if it did. */
  default_tolerance_hours: number | null;
  /** See `stateKey`. Null once it is deleted. */
  state_key: string | null;
  /** New with every change, so that a write can be conditional on what it was derived from. */
  stamp: string;
  /** When its alert is next looked at. Absent means at once. */
  review_at?: Date;
  /** The highest fencing number given out. */
  fence: number;
  /** While set, no backup starts: its hardware was replaced, and may still be blank. */
  backups_held_at?: Date;
  /** Retired. The record stays, since it says whose backups lie under its prefix. */
  deleted: boolean;
  deleted_at?: Date;
  created_at: Date;
}

/** The `review_at` of a device that has changed. */
export const REVIEW_AT_ONCE = new Date(0);

export function findDevice({ db }: Context, scope: Scope, id: string): Promise<Device | null> {
  return db.devices.findOne({ ...scope, _id: id, deleted: false });
}

export async function getDevice(context: Context, scope: Scope, id: string): Promise<Device> {
  const device = await findDevice(context, scope, id);
  if (!device) throw errors.not_found('device');
  return device;
}

/** For whatever reads a device's backups, which outlive its place in the fleet. */
export async function getDeviceOrRetired({ db }: Context, scope: Scope, id: string): Promise<Device> {
  const device = await db.devices.findOne({ ...scope, _id: id });
  if (!device) throw errors.not_found('device');
  return device;
}
