import type { AnyBulkWriteOperation } from 'mongodb';
import type { Context } from '../context.js';
import { REVIEW_AT_ONCE, type Device } from '../fleet/devices.js';
import { recordEndedRuns } from '../fleet/last-run.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import { AlertChanges, type Alert } from './alert.js';
import { keyOfDevice, verdictOn, type Verdict } from './device-problem.js';

const DEVICES_AT_ONCE = 1000;
const NEVER = new Date('9999-01-01');

/** Opens and resolves the alerts of the devices that have changed, or whose time has come. No other is read. */
export async function reviewDevices(context: Context): Promise<void> {
  const { db, clock } = context;
  await recordEndedRuns(context);
  const now = clock.now();
  const due = { review_at: { $not: { $gt: now } } };
  for (;;) {
    const devices = await db.devices
      .find(due, { projection: { sources: 0, own: 0 }, limit: DEVICES_AT_ONCE })
      .toArray();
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
  const reviewed = devices.map((device) => {
    const alert = alerts.get(device._id);
    if (!device.deleted)
      return reviewAgain(device, decide(changes, device, alert, verdictOn(device, settings, now), now));
    if (alert) changes.resolve(alert, 'retired');
    return reviewAgain(device, NEVER);
  });
  await changes.apply(context);
  await db.devices.bulkWrite(reviewed, { ordered: false });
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

/** A device that has changed since it was read is due again, whatever another coordinator has made of it. */
function reviewAgain({ _id, stamp, deleted }: Device, next: Date): AnyBulkWriteOperation<Device> {
  const unchanged = { $and: [{ $eq: ['$stamp', stamp] }, { $eq: ['$deleted', deleted] }] };
  return {
    updateOne: {
      filter: { _id },
      update: [{ $set: { review_at: { $cond: [unchanged, next, REVIEW_AT_ONCE] } } }],
    },
  };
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
