import type { Filter } from 'mongodb';
import { HOUR } from '../../shared/clock.js';
import type { Context } from '../context.js';
import { REVIEW_AT_ONCE, type Device } from '../fleet/devices.js';
import { recordEndedRuns } from '../fleet/last-run.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { AlertChanges, type Alert } from './alert.js';
import { keyOfDevice, verdictOn, type Verdict } from './device-problem.js';

const DEVICES_AT_ONCE = 1000;
const NEVER = new Date('9999-01-01');
const REVIEWED = {
  ...{ tenant_id: 1, schedule: 1, staleness_hours: 1, last_run: 1, last_success_at: 1, created_at: 1 },
  ...{ state_key: 1, acknowledgement: 1, deleted: 1, stamp: 1 },
};

/** Opens and resolves the alerts of the devices that have changed, or whose time has come. No other is read. */
export async function reviewDevices(context: Context): Promise<void> {
  const { db, clock } = context;
  await recordEndedRuns(context);
  const now = clock.now();
  const due = { review_at: { $not: { $gt: now } } };
  for (;;) {
    const devices = await db.devices.find(due, { projection: REVIEWED, limit: DEVICES_AT_ONCE }).toArray();
    if (devices.length > 0) await review(context, devices, now);
    if (devices.length < DEVICES_AT_ONCE) return;
  }
}

async function review(context: Context, devices: Device[], now: Date): Promise<void> {
  const { db } = context;
  const [settings, open] = await Promise.all([
    readPlatformSettings(context),
    db.alerts.find({ open: true, key: { $in: devices.map(({ _id }) => keyOfDevice(_id)) } }).toArray(),
  ]);
  const alerts = new Map(open.map((alert) => [alert.device_id, alert]));
  const changes = new AlertChanges();
  const byTime = new Map<number, Device[]>();
  for (const device of devices) {
    const alert = alerts.get(device._id);
    if (device.deleted && alert) changes.resolve(alert, 'retired');
    const next = device.deleted
      ? NEVER
      : decide(changes, device, alert, verdictOn(device, settings, now), now);
    // An early review does no harm, and devices that share an hour share a write.
    const hour = Math.floor(next.getTime() / HOUR) * HOUR;
    const time = hour > now.getTime() ? hour : next.getTime();
    if (!byTime.get(time)?.push(device)) byTime.set(time, [device]);
  }
  await changes.apply(context);
  await reviewAgain(context, byTime);
}

/** Gives when the passing of time alone could change the decision. */
function decide(
  changes: AlertChanges,
  { acknowledgement }: Device,
  alert: Alert | undefined,
  { problem, dueAt = NEVER }: Verdict,
  now: Date,
): Date {
  if (problem && acknowledgement && acknowledgement.until > now) {
    if (alert) changes.amend(alert, { acknowledged_until: acknowledgement.until });
    return acknowledgement.until;
  }
  // A problem that outlasts its acknowledgement is news again.
  if (problem && alert?.acknowledged_until) changes.replace(alert, problem);
  else changes.match(alert, problem);
  return dueAt;
}

async function reviewAgain({ db }: Context, byTime: Map<number, Device[]>): Promise<void> {
  const writes = [...byTime].map(([time, devices]) => ({
    updateMany: {
      filter: { ...among(devices), ...unchanged(devices) },
      update: { $set: { review_at: new Date(time) } },
      hint: '_id_',
    },
  }));
  const { matchedCount } = await db.devices.bulkWrite(writes, { ordered: false });
  const all = [...byTime.values()].flat();
  if (matchedCount === all.length) return;
  // A device that has changed since it was read is due again, whatever another coordinator has made of it.
  await db.devices.updateMany(
    { ...among(all), $nor: [unchanged(all)] },
    { $set: { review_at: REVIEW_AT_ONCE } },
  );
}

function among(devices: Device[]): Filter<Device> {
  return { _id: { $in: devices.map(({ _id }) => _id) } };
}

/** Retiring and reinstating leave the stamp as it is. */
function unchanged(devices: Device[]): Filter<Device> {
  const stampsOf = (deleted: boolean): string[] =>
    devices.filter((one) => one.deleted === deleted).map(({ stamp }) => stamp);
  return { $or: [true, false].map((deleted) => ({ deleted, stamp: { $in: stampsOf(deleted) } })) };
}

/** For showing alerts: an acknowledgement counts from when it is made, not from the next review. */
export async function withAcknowledgements({ db, clock }: Context, alerts: Alert[]): Promise<Alert[]> {
  const ids = alerts.flatMap(({ open, device_id }) => (open && device_id) || []);
  const acknowledged = await db.devices
    .find(
      { _id: { $in: ids }, 'acknowledgement.until': { $gt: clock.now() } },
      { projection: { acknowledgement: 1 } },
    )
    .toArray();
  const ends = new Map(
    acknowledged.map(({ _id, acknowledgement }) => [keyOfDevice(_id), acknowledgement?.until]),
  );
  return alerts.map((alert) => (alert.open ? { ...alert, acknowledged_until: ends.get(alert.key) } : alert));
}
