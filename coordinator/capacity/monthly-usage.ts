import { DAY } from '../../shared/clock.js';
import { dayOf } from './samples.js';
import { sumOf } from './sum.js';
import type { Reading } from './trend.js';

/** From `start` up to, but without, `end`. */
export interface Month {
  start: Date;
  end: Date;
}

export interface MonthlyUsage {
  mean_bytes: number | null;
  peak_bytes: number | null;
  closing_bytes: number | null;
  closing_at: Date | null;
  days_sampled: number;
  missing_days: string[];
}

/** `2026-03`, in UTC. */
export function monthOf(name: string): Month {
  const start = new Date(`${name}-01T00:00:00Z`);
  const end = new Date(start);
  end.setUTCMonth(end.getUTCMonth() + 1);
  return { start, end };
}

/** The name of the last month to have ended by `now`. */
export function lastWholeMonth(now: Date): string {
  return dayOf(new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth(), 0))).slice(0, 7);
}

/**
 * One customer's month, from its samples in order. Each sampled day weighs the same however often it was
 * sampled, and a day without a sample is named, never filled in.
 */
export function monthlyUsage(samples: Reading[], month: Month, customerSince: Date, now: Date): MonthlyUsage {
  const days = new Map<string, { bytes: number; samples: number }>();
  for (const { sampled_at, bytes } of samples) {
    const day = days.get(dayOf(sampled_at)) ?? { bytes: 0, samples: 0 };
    days.set(dayOf(sampled_at), { bytes: day.bytes + bytes, samples: day.samples + 1 });
  }

  const missing_days: string[] = [];
  const until = Math.min(month.end.getTime(), now.getTime());
  for (let start = month.start.getTime(); start + DAY <= until; start += DAY) {
    const day = dayOf(new Date(start));
    // The day's sample is usually taken before a customer who joins that day exists.
    if (start >= customerSince.getTime() && !days.has(day)) missing_days.push(day);
  }

  const closing = samples.at(-1);
  const sumOfDays = sumOf([...days.values()], (day) => day.bytes / day.samples);
  return {
    mean_bytes: closing ? Math.round(sumOfDays / days.size) : null,
    peak_bytes: closing ? samples.reduce((peak, { bytes }) => Math.max(peak, bytes), 0) : null,
    closing_bytes: closing?.bytes ?? null,
    closing_at: closing?.sampled_at ?? null,
    days_sampled: days.size,
    missing_days,
  };
}
