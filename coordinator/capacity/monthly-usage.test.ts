import { expect, test } from 'vitest';
import { monthlyUsage, monthOf } from './monthly-usage.js';

const at = (time: string) => new Date(`2028-${time}:00Z`);
const february = monthOf('2028-02');
const samples = (bytesAt: Record<string, number>) =>
  Object.entries(bytesAt).map(([time, bytes]) => ({ sampled_at: at(time), bytes }));

test('each sampled day weighs the same, and a day without a sample is named and not filled in', () => {
  const taken = samples({ '02-26T00:00': 100, '02-28T00:00': 200, '02-28T09:00': 700, '02-28T10:00': 300 });
  expect(monthlyUsage(taken, february, at('02-25T15:00'), at('06-01T00:00'))).toEqual({
    mean_bytes: 250,
    peak_bytes: 700,
    closing_bytes: 300,
    closing_at: at('02-28T10:00'),
    days_sampled: 2,
    missing_days: ['2028-02-27', '2028-02-29'],
  });
});

test('a month without samples has no figures, and days that have not ended are not missing', () => {
  expect(monthlyUsage([], february, at('01-01T00:00'), at('02-03T12:00'))).toEqual({
    mean_bytes: null,
    peak_bytes: null,
    closing_bytes: null,
    closing_at: null,
    days_sampled: 0,
    missing_days: ['2028-02-01', '2028-02-02'],
  });
});

test('December ends with the year', () => {
  expect(monthOf('2027-12').end).toEqual(at('01-01T00:00'));
});
