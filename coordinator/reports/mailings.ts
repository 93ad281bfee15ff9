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
  next_at: Date;
}

type Timetable = Pick<Mailing, 'every' | 'hour'>;

export function nextMailingTime({ every, hour }: Timetable, zone: string, after: Date): Date {
  const start = DateTime.fromJSDate(after, { zone }).startOf(every);
  const inPeriod = (later: number): Date =>
    start
      .plus({ [every]: later })
      .set({ hour })
      .toJSDate();
  return inPeriod(0) > after ? inPeriod(0) : inPeriod(1);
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
    const { _id, tenant_id, report, next_at } = mailing;
    const { subject, content } = messageOfMailing(mailing, next_at);
    const isRetired =
      tenant_id !== null && (await db.tenants.findOne({ _id: tenant_id }))?.retired_at !== undefined;
    if (!isRetired) await postOnce(context, mailing, next_at.toISOString(), subject, content);
    // After downtime one compliance report says all that there is to say, but each month is a bill.
    const next = nextMailingTime(
      mailing,
      await zoneOfMailing(context, mailing),
      report === 'usage' ? next_at : clock.now(),
    );
    await db.mailings.updateOne({ _id, next_at }, { $set: { next_at: next } });
  }
}
