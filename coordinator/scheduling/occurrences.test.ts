import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anySchedule, anyTime, libraryOccurrences } from '../../test/harness/schedules.js';
import { describeSchedule } from './description.js';
import { nextOccurrences, runsByHour, runsPerMonth } from './occurrences.js';

const NEW_YEAR = new Date('2027-01-01T00:00:00Z');

test("occurrences are the cron library's own, for any schedule and time", () => {
  const property = fc.property(anySchedule, anyTime, (schedule, from) => {
    expect(nextOccurrences(schedule, from, 4)).toEqual(
      libraryOccurrences(schedule, from)
        .take(4)
        .map((time) => time.toDate()),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.for<[string, number]>([
  ['0 2 * * *', 365],
  ['0 0 * * *', 365],
  ['*/15 * * * *', 2920 * 12],
  ['* * * * *', 525_600],
  ['0 2 1,15 * *', 24],
  ['0 3 * * 1', 52],
  ['0 0 29 2 *', 0],
])('%j runs %i times in the year, and a twelfth of that in a month', ([schedule, runs]) => {
  expect(runsPerMonth(schedule, NEW_YEAR)).toBe(runs / 12);
});

test('a week that starts in mid-day has each hour of the week once', () => {
  const runs = runsByHour('0,30 12 * * fri', new Date('2027-01-01T12:00:00Z'));
  expect(runs).toEqual([2, ...new Array(167).fill(0)]);
});

test.for<[string, string]>([
  ['0 2 * * *', 'At 02:00'],
  ['*/15 * * * *', 'Every 15 minutes'],
  ['*/45 * * * *', 'At 0 and 45 minutes past the hour'],
  ['0 2 * * Monday-FRIDAY', 'At 02:00, Monday through Friday'],
  ['0 0 * * 0,7', 'At 00:00, only on Sunday'],
  ['0 2 1,15 * *', 'At 02:00, on day 1 and 15 of the month'],
  ['0 0 13 * thu', 'At 00:00, on day 13 of the month, and on Thursday'],
])('%j reads as %j', ([schedule, words]) => {
  expect(describeSchedule(schedule)).toBe(`${words} (UTC)`);
});

test('every valid schedule has a description', () => {
  const property = fc.property(anySchedule, (schedule) => {
    expect(describeSchedule(schedule)).not.toMatch(/undefined|NaN|error|%s/);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});
