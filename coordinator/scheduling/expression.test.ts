import { expect, test, vi } from 'vitest';
import { normalizeSchedule } from './expression.js';
import { nextOccurrence } from './occurrences.js';

const FRIDAY_NOON = new Date('2027-01-01T12:00:00Z');

test.for<[string, string, string]>([
  ['*/15 * * * *', '*/15 * * * *', '2027-01-01T12:15'],
  [' 0\t2  * * * ', '0 2 * * *', '2027-01-02T02:00'],
  ['0 12 * * *', '0 12 * * *', '2027-01-02T12:00'],
  ['0 0 * * 7', '0 0 * * 7', '2027-01-03T00:00'],
  ['0 0 * * 0,7', '0 0 * * 0,7', '2027-01-03T00:00'],
  ['0 0 * * Monday', '0 0 * * Monday', '2027-01-04T00:00'],
  ['0 0 * * SAT-sun', '0 0 * * SAT-sun', '2027-01-02T00:00'],
  ['0 0 * * 1-3,2', '0 0 * * 1-3,2', '2027-01-04T00:00'],
  ['0 0 1 march,OCT *', '0 0 1 march,OCT *', '2027-03-01T00:00'],
  ['0 0 13 * thu', '0 0 13 * thu', '2027-01-07T00:00'],
  ['0 2 1-31/2 * 1', '0 2 1-31/2 * 1', '2027-01-03T02:00'],
  ['0 2 13 * 0-6/2', '0 2 13 * 0-6/2', '2027-01-02T02:00'],
  ['0 2 * * */3', '0 2 * * */3', '2027-01-02T02:00'],
  ['0 2 */1 * */1', '0 2 */1 * */1', '2027-01-02T02:00'],
  ['0 0 29 2 *', '0 0 29 2 *', '2028-02-29T00:00'],
  ['0 0 */31 * *', '0 0 */31 * *', '2027-02-01T00:00'],
  ['5/20 */24 * * *', '5/20 */24 * * *', '2027-01-02T00:05'],
  ['@Daily', '0 0 * * *', '2027-01-02T00:00'],
  ['@weekly', '0 0 * * 0', '2027-01-03T00:00'],
])('%j is stored as %j, and comes next at %s', ([typed, stored, next]) => {
  expect(normalizeSchedule(typed)).toBe(stored);
  expect(nextOccurrence(stored, FRIDAY_NOON)).toEqual(new Date(`${next}Z`));
});

test.for<[string, RegExp]>([
  ['/15 * * *', /4 were found/],
  ['daily', /1 was found/],
  ['0 0 2 * * *', /6 were found/],
  ['/15 * * * *', /minute field is not a value/],
  ['*/90 * * * *', /step from 1 to 60/],
  ['*/0 * * * *', /step from 1 to 60/],
  ['0 24 * * *', /hour field is outside 0-23/],
  ['0 22-2 * * *', /runs backwards/],
  ['0 0 30 2 *', /never comes/],
  ['0 0 31 4,6 *', /never comes/],
  ['0 2 */2 * 1', /plain \* in one of the two, or "0 2 1-31\/2 \* 1" for either/],
  ['0 2 13 * */2', /"0 2 13 \* 0-6\/2" for either/],
  ['0 2 */2 * */2', /"0 2 1-31\/2 \* 0-6\/2" for either/],
  ['0 2 */1 * MON', /both day fields/],
  ['0 2 *,5 * 1', /both day fields/],
  ['0 2 */2 * 0-6', /both day fields/],
  ['H * * * *', /not a number/],
  ['0 0 L * *', /not a number/],
  ['0 0 * * 1,', /day of week field/],
  ['@reboot', /not one of/],
  ['@secondly', /not one of/],
])('%j is refused, with the reason', ([typed, reason]) => {
  expect(() => normalizeSchedule(typed)).toThrow(reason);
});

test('a blank schedule means on demand', () => {
  expect(normalizeSchedule(' ')).toBeNull();
});

test("a schedule means UTC, whatever the host's zone", ({ onTestFinished }) => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(nextOccurrence('0 2 * * *', FRIDAY_NOON)).toEqual(new Date('2027-01-02T02:00Z'));
});
