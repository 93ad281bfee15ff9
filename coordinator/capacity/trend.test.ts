import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { measuredTrend, transferredTrend } from './trend.js';

const GB = 1e9;
const now = new Date('2026-03-31T12:00:00Z');
const ago = (time: number) => new Date(now.getTime() - time);
const slopeOf = (...samples: [age: number, bytes: number][]) =>
  measuredTrend(
    samples.map(([age, bytes]) => ({ sampled_at: ago(age), bytes })),
    now,
  )?.bytes_per_day;
const device = (tenant_id: string, span: number, bytes_transferred: number, bytes_stored: number) => ({
  tenant_id,
  bytes_transferred,
  bytes_stored,
  from: ago(span),
  to: now,
});

test('a measured trend needs two samples at least 6 hours apart', () => {
  expect(slopeOf()).toBeUndefined();
  expect(slopeOf([0, GB])).toBeUndefined();
  expect(slopeOf([6 * HOUR - MINUTE, 0], [HOUR, GB], [0, GB])).toBeUndefined();
  expect(slopeOf([6 * HOUR, 0], [0, GB])).toBe(4 * GB);
});

test('it is the least-squares slope, not the difference of the ends', () => {
  expect(slopeOf([3 * DAY, 0], [2 * DAY, 10 * GB], [DAY, 10 * GB], [0, 30 * GB])).toBe(9 * GB);
});

test('samples older than 30 days do not count', () => {
  expect(slopeOf([31 * DAY, 0], [0, GB])).toBeUndefined();
  expect(slopeOf([31 * DAY, 900 * GB], [30 * DAY, 0], [0, 30 * GB])).toBe(GB);
});

test('petabytes that stay level have no slope, and shrinking storage a negative one', () => {
  expect(slopeOf([2.3 * DAY, 4e15 + 1], [1.1 * DAY, 4e15 + 1], [0, 4e15 + 1])).toBe(0);
  expect(slopeOf([DAY, 2 * GB], [0, GB])).toBe(-GB);
});

test('storing 48.6 GB of 131 GB is a ratio of 0.371, without which the trend is overstated by 170%', () => {
  const trend = transferredTrend([device('a', 7 * DAY, 131 * GB, 48.6 * GB)])!;
  const transfersPerDay = (131 * GB) / 7;
  expect(trend.basis).toBe('transferred');
  expect(trend.bytes_per_day! / transfersPerDay).toBeCloseTo(0.371, 3);
  expect(transfersPerDay / trend.bytes_per_day! - 1).toBeCloseTo(1.7, 1);
});

test('transfers are spread over the days that they cover, at the ratio of their own customer', () => {
  const devices = [device('a', 2 * DAY, 20 * GB, 2 * GB), device('b', 5 * DAY, 10 * GB, 10 * GB)];
  expect(transferredTrend(devices)?.bytes_per_day).toBe(3 * GB);
});

test('a device counts only once its runs span two days', () => {
  const burst = device('a', 2 * DAY - MINUTE, 500 * GB, 500 * GB);
  expect(transferredTrend([burst])).toBeUndefined();
  expect(transferredTrend([burst, device('a', 2 * DAY, 4 * GB, 2 * GB)])?.bytes_per_day).toBe(GB);
});

test('runs that transferred nothing give no growth', () => {
  expect(transferredTrend([device('a', 3 * DAY, 0, 900)])?.bytes_per_day).toBe(0);
});
