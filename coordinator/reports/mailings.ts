import { DateTime } from 'luxon';
import { lastWholeMonth } from '../capacity/monthly-usage.js';
import type { Context } from '../context.js';
import type { Destination } from '../delivery/destination.js';
import { postOnce, type Delivery } from '../delivery/outbox.js';
import { zoneOf } from '../fleet/tenants.js';

export const REPORTS = ['compliance', 'usage'] as const;
export const PERIODS = ['day', 'week', 'month'] as const;

/** A report that is mailed on a schedule. */
export interface Mailing extends Destination {
  transport: 'email';
  recipients: string[];
  report: (typeof REPORTS)[number];
  /** It goes out on the period's first day. Weeks start on Monday. */
  every: (typeof PERIODS)[number];
  hour: number;
  /** The first day of the period that is still to be sent. A new hour or zone moves only `next_at`. */
  next_day: string;
  next_at: Date;
}

type Timetable = Pick<Mailing, 'every' | 'hour'>;

export type NextMailing = Pick<Mailing, 'next_day' | 'next_at'>;

export function mailingOn(next_day: string, hour: number, zone: string): NextMailing {
  return { next_day, next_at: DateTime.fromISO(next_day, { zone }).set({ hour }).toJSDate() };
}

export function nextMailing({ every, hour }: Timetable, zone: string, after: Date): NextMailing {
  const start = DateTime.fromJSDate(after, { zone }).startOf(every);
  const inPeriod = (later: number): NextMailing =>
    mailingOn(start.plus({ [every]: later }).toISODate()!, hour, zone);
  return inPeriod(0).next_at > after ? inPeriod(0) : inPeriod(1);
}

/** Usage months are in UTC, and east of it the first morning comes before the month has ended. */
export async function zoneOfMailing(
  context: Context,
  { report, tenant_id }: Pick<Mailing, 'report' | 'tenant_id'>,
): Promise<string> {
  return report === 'usage' ? 'UTC' : zoneOf(context, tenant_id);
}

export function messageOfMailing({ report }: Mailing, time: Date): Pick<Delivery, 'subject' | 'content'> {
  if (report === 'compliance') return { subject: 'Compliance report', content: { type: report } };
  const month = lastWholeMonth(time);
  return { subject: `Storage usage in ${month}`, content: { type: report, month } };
}

/** Posts the reports whose time has come. Safe for several coordinators at once, and to cut short anywhere. */
export async function postDueReports(context: Context): Promise<void> {
  const { db, clock } = context;
  for (const mailing of await db.mailings.find({ next_at: { $lte: clock.now() } }).toArray()) {
    const zone = await zoneOfMailing(context, mailing);
    // The zone may have changed since the time was set.
    const due = mailingOn(mailing.next_day, mailing.hour, zone);
    const next = due.next_at > clock.now() ? due : await post(context, { ...mailing, ...due }, zone);
    await db.mailings.updateOne({ _id: mailing._id, next_at: mailing.next_at }, { $set: next });
  }
}

async function post(context: Context, mailing: Mailing, zone: string): Promise<NextMailing> {
  const { db, clock } = context;
  const { tenant_id, report, next_day, next_at } = mailing;
  const { subject, content } = messageOfMailing(mailing, next_at);
  const isRetired =
    tenant_id !== null && (await db.tenants.findOne({ _id: tenant_id }))?.retired_at !== undefined;
  if (!isRetired) await postOnce(context, mailing, next_day, subject, content);
  // After downtime one compliance report says all that there is to say, but each month is a bill.
  return nextMailing(mailing, zone, report === 'usage' ? next_at : clock.now());
}
