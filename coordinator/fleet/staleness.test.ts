import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { libraryOccurrences } from '../../test/harness/schedules.js';
import { explain } from './explanation.js';
import { stalenessOf } from './staleness.js';
import { keysOf, stateKey, stateOf, STATES, type LastRun } from './state.js';

const MONDAY = new Date('2027-01-04T03:10:00Z');

function assess(
  schedule: string | null,
  success: Date | null,
  own: number | null = null,
  fallback: number | null = 36,
) {
  const device = {
    schedule,
    staleness_hours: own,
    last_success_at: success,
    created_at: new Date('2027-01-01'),
  };
  return { ...device, ...stalenessOf(device, { default_staleness_hours: fallback }) };
}

test.for<[string | null, number | null, number | null, number, number, string]>([
  ['0 2 * * *', null, 36, 24, 42, 'schedule'],
  ['0 3 * * 1', null, 36, 168, 258, 'schedule'],
  ['*/15 * * * *', null, 36, 0.25, 6.375, 'schedule'],
  ['0 3 * * 1', 0.5, 36, 168, 0.5, 'device'],
  [null, 72, 36, 24, 72, 'device'],
  [null, null, 36, 24, 36, 'default'],
  [null, null, null, 24, 42, 'default'],
])(
  '%j, with %j hours of its own and %j by default, has cadence %d and tolerance %d from its %s',
  ([schedule, own, fallback, cadence_hours, tolerance_hours, tolerance_source]) => {
    const stale_at = new Date(MONDAY.getTime() + tolerance_hours * HOUR);
    expect(assess(schedule, MONDAY, own, fallback)).toMatchObject({
      cadence_hours,
      tolerance_hours,
      tolerance_source,
      stale_at,
    });
  },
);

test('the cadence of the 1st and the 15th varies from 14 to 16 days', () => {
  const successes = libraryOccurrences('0 2 1,15 * *', MONDAY).take(48);
  const days = successes.map((success) => assess('0 2 1,15 * *', success.toDate()).cadence_hours / 24);
  expect([Math.min(...days), Math.max(...days)]).toEqual([14, 16]);
});

test('a weekday device, last successful on Friday at 02:10, goes stale on Monday at 20:00', () => {
  const friday = new Date('2027-01-01T02:10:00Z');
  expect(assess('0 2 * * 1-5', friday).stale_at).toEqual(new Date('2027-01-04T20:00:00Z'));
  // A tolerance that was set is taken at its word.
  expect(assess('0 2 * * 1-5', friday, 42).stale_at).toEqual(new Date('2027-01-02T20:10:00Z'));
});

test('before its first success a device has a cadence, from its declaration, and no stale_at', () => {
  expect(assess('0 3 * * 1', null)).toMatchObject({ cadence_hours: 168, stale_at: null });
});

const failed: LastRun = {
  job_id: 'a',
  fence: 1,
  finished_at: MONDAY,
  failure: { reason: 'error', message: 'It broke.' },
};

test.for<[LastRun | null, number | null, string]>([
  [failed, null, 'failing'],
  [failed, -1, 'failing'],
  [failed, 1, 'failing'],
  [null, null, 'never_backed_up'],
  [null, -1, 'stale'],
  [null, 0, 'compliant'],
  [null, 1, 'compliant'],
])(
  'case %#: the first rule that matches wins, and the key lies in that range alone',
  ([last_run, staleIn, state]) => {
    const staleAt = staleIn === null ? null : new Date(MONDAY.getTime() + staleIn);
    expect(stateOf({ last_run }, staleAt, MONDAY)).toBe(state);
    const key = stateKey({ _id: '0'.repeat(24), last_run }, staleAt);
    expect(STATES.filter((one) => key >= keysOf(one, MONDAY).$gte && key < keysOf(one, MONDAY).$lt)).toEqual([
      state,
    ]);
  },
);

test.for<[string | null, Date | null, LastRun | null, number, string]>([
  ['0 3 * * 1', MONDAY, null, 3 * DAY, 'last success 3 days ago; weekly, so not stale before 14 January'],
  [
    '0 2 * * *',
    MONDAY,
    null,
    21 * DAY,
    'last success 21 days ago; daily, so stale since 5 January; the device is offline',
  ],
  [
    null,
    MONDAY,
    null,
    MINUTE,
    'last success 1 minute ago; on demand, with 36 hours by default, so not stale before 5 January at 15:10 UTC',
  ],
  [null, null, null, 0, 'no backup has completed yet; it has no schedule; the device is offline'],
  [null, null, failed, 5 * HOUR, 'no backup has completed yet; the last run failed 5 hours ago: It broke.'],
])('case %#: a sentence explains the state', ([schedule, success, last_run, later, sentence]) => {
  const now = new Date(MONDAY.getTime() + later);
  const device = { ...assess(schedule, success), last_run };
  expect(
    explain({ ...device, state: stateOf(device, device.stale_at, now), agent: 'offline' }, now, 'UTC'),
  ).toBe(sentence);
});

test.for(['0 2 * * *', '0 3 * * 1', '0 2 * * 1-5', '0 9-17 * * 1-5', '0 2 1,15 * *'])(
  'all year, each success on %j comes before the stale_at of the one before',
  (schedule) => {
    const occurrences = libraryOccurrences(schedule, MONDAY);
    const nextSuccess = () => new Date(occurrences.next().getTime() + 10 * MINUTE);
    for (let success = nextSuccess(); success.getTime() < MONDAY.getTime() + 365 * DAY;) {
      const { stale_at } = assess(schedule, success);
      success = nextSuccess();
      expect(stateOf({ last_run: null }, stale_at, success)).toBe('compliant');
    }
  },
);
