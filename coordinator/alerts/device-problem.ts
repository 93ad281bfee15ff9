import type { Device } from '../fleet/devices.js';
import { spanInWords } from '../fleet/explanation.js';
import type { PlatformSettings } from '../fleet/platform-settings.js';
import { stalenessOf } from '../fleet/staleness.js';
import { SEVERITY, staleAtIn } from '../fleet/state.js';
import type { Problem } from './alert.js';

export type WatchedDevice = Pick<
  Device,
  | '_id'
  | 'tenant_id'
  | 'schedule'
  | 'staleness_hours'
  | 'last_run'
  | 'last_success_at'
  | 'created_at'
  | 'state_key'
>;

export interface Verdict {
  problem?: Problem;
  /** When there will be a problem, unless the device changes first. */
  dueAt?: Date;
}

export function keyOfDevice(id: string): string {
  return `state:${id}`;
}

/** A device that has never been backed up gets its tolerance from the day on which it was added. */
export function verdictOn(
  device: WatchedDevice,
  defaults: Pick<PlatformSettings, 'default_staleness_hours'>,
  now: Date,
): Verdict {
  const { _id, tenant_id, last_run, last_success_at, created_at } = device;
  const problem = (kind: 'failing' | 'stale' | 'never_backed_up', since: Date, message: string): Verdict => ({
    problem: {
      key: keyOfDevice(_id),
      kind,
      severity: SEVERITY[kind],
      tenant_id,
      device_id: _id,
      since,
      message,
    },
  });
  if (last_run?.failure)
    return problem('failing', last_run.finished_at, `The last backup failed: ${last_run.failure.message}`);

  const from = last_success_at ?? created_at;
  const limit =
    staleAtIn(device.state_key) ??
    stalenessOf({ ...device, last_success_at: from }, defaults).stale_at ??
    from;
  if (now <= limit) return { dueAt: new Date(limit.getTime() + 1) };
  const tolerance = `It was allowed ${spanInWords(limit.getTime() - from.getTime())}.`;
  const time = `${from.toISOString().slice(0, 16).replace('T', ' ')} UTC`;
  return last_success_at
    ? problem('stale', limit, `No backup has succeeded since ${time}. ${tolerance}`)
    : problem(
        'never_backed_up',
        limit,
        `No backup has completed since it was added at ${time}. ${tolerance}`,
      );
}
