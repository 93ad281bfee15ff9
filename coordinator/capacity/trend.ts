import { DAY, HOUR } from '../../shared/clock.js';
import { counted } from '../counted.js';
import { sumOf } from './sum.js';

export const SAMPLE_WINDOW = 30 * DAY;
const LEAST_SAMPLE_SPAN = 6 * HOUR;
export const TRANSFER_WINDOW = 7 * DAY;
/** Anything shorter is a burst, and says nothing about a week. */
const LEAST_TRANSFER_SPAN = 2 * DAY;

export const TREND_BASES = ['measured', 'transferred', 'insufficient'] as const;

export interface Trend {
  basis: (typeof TREND_BASES)[number];
  bytes_per_day: number | null;
  explanation: string;
}

export interface Reading {
  sampled_at: Date;
  bytes: number;
}

/** What some snapshots of one device moved. First snapshots are not growth, and are not among them. */
export interface Transfers {
  tenant_id: string;
  bytes_transferred: number;
  bytes_stored: number;
  /** A snapshot holds the changes since the one before it, so this is the time of the one before the oldest. */
  from: Date;
  to: Date;
}

export const INSUFFICIENT_TREND: Trend = {
  basis: 'insufficient',
  bytes_per_day: null,
  explanation:
    'A trend needs two samples at least 6 hours apart in the last 30 days, ' +
    'or a device whose recent backups span two days.',
};

/** The least-squares slope of the recent samples, if they lie far enough apart. */
export function measuredTrend(samples: Reading[], now: Date): Trend | undefined {
  const points = samples
    .map(({ sampled_at, bytes }) => ({ time: sampled_at.getTime() - now.getTime(), bytes }))
    .filter(({ time }) => time >= -SAMPLE_WINDOW)
    .sort((a, b) => a.time - b.time);
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || last.time - first.time < LEAST_SAMPLE_SPAN) return undefined;

  const meanTime = sumOf(points, ({ time }) => time) / points.length;
  // Bytes count from the first sample, so that level storage has a slope of exactly zero.
  const covariance = sumOf(points, ({ time, bytes }) => (time - meanTime) * (bytes - first.bytes));
  const variance = sumOf(points, ({ time }) => (time - meanTime) ** 2);
  return {
    basis: 'measured',
    bytes_per_day: Math.round((covariance / variance) * DAY),
    explanation: `The slope of ${points.length} samples from the last 30 days.`,
  };
}

/** Each device's transfers per day, times its customer's ratio of stored to transferred bytes. */
export function transferredTrend(devices: Transfers[]): Trend | undefined {
  const usable = devices.filter((device) => spanOf(device) >= LEAST_TRANSFER_SPAN);
  if (usable.length === 0) return undefined;

  const customers = new Map<string, { perDay: number; transferred: number; stored: number }>();
  for (const device of usable) {
    const customer = customers.get(device.tenant_id) ?? { perDay: 0, transferred: 0, stored: 0 };
    customer.perDay += (device.bytes_transferred / spanOf(device)) * DAY;
    customer.transferred += device.bytes_transferred;
    customer.stored += device.bytes_stored;
    customers.set(device.tenant_id, customer);
  }
  const storedPerDay = sumOf([...customers.values()], ({ perDay, transferred, stored }) =>
    transferred === 0 ? 0 : (perDay * stored) / transferred,
  );
  return {
    basis: 'transferred',
    bytes_per_day: Math.round(storedPerDay),
    explanation:
      `Estimated from the last 7 days' transfers of ${counted(usable.length, 'device')}, ` +
      'until two samples lie 6 hours apart.',
  };
}

function spanOf({ from, to }: Transfers): number {
  return to.getTime() - from.getTime();
}
