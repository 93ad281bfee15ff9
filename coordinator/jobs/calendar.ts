import { DateTime } from 'luxon';
import type { Context } from '../context.js';

/** How the backups that ended on one day did. */
export interface CalendarDay {
  date: string;
  start: Date;
  end: Date;
  succeeded: number;
  failed: number;
  canceled: number;
}

type Counts = Pick<CalendarDay, 'succeeded' | 'failed' | 'canceled'>;

/** The last `count` days in `zone`, ending with today. */
export function daysUpTo(now: Date, zone: string, count: number): Omit<CalendarDay, keyof Counts>[] {
  const today = DateTime.fromJSDate(now, { zone }).startOf('day');
  const starts = Array.from({ length: count + 1 }, (_, n) =>
    today.plus({ days: n + 1 - count }).startOf('day'),
  );
  return starts
    .slice(0, -1)
    .map((start, n) => ({
      date: start.toFormat('yyyy-MM-dd'),
      start: start.toJSDate(),
      end: starts[n + 1]!.toJSDate(),
    }))
    .filter(({ start, end }) => start < end);
}

export async function calendarOf(
  { db, clock }: Context,
  device_id: string,
  zone: string,
  count: number,
): Promise<CalendarDay[]> {
  const days = daysUpTo(clock.now(), zone, count);
  // Boundaries rather than MongoDB's own zones, which may be older than ours.
  const boundaries = [days[0]!.start, ...days.map(({ end }) => end)];
  const tally = (state: keyof Counts): object => ({ $sum: { $cond: [{ $eq: ['$state', state] }, 1, 0] } });
  const output = { succeeded: tally('succeeded'), failed: tally('failed'), canceled: tally('canceled') };
  const buckets = await db.jobs
    .aggregate<Counts & { _id: Date }>([
      { $match: { device_id, kind: 'backup', finished_at: { $gte: boundaries[0], $lt: boundaries.at(-1) } } },
      { $bucket: { groupBy: '$finished_at', boundaries, output } },
    ])
    .toArray();
  const byStart = new Map(buckets.map(({ _id, ...counts }) => [_id.getTime(), counts]));
  return days.map((day) => ({
    ...day,
    ...(byStart.get(day.start.getTime()) ?? { succeeded: 0, failed: 0, canceled: 0 }),
  }));
}
