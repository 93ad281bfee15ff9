import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, HOUR } from '../clock.js';
import { planRetention, type Candidate } from './plan.js';
import { DEFAULT_RETENTION, type Retention } from './policy.js';

const NOW = new Date('2027-01-02T12:00:00Z');
const NOTHING: Retention = { keep_last: 0, keep_daily: 0, keep_weekly: 0, keep_monthly: 0, keep_yearly: 0 };

function at(time: string, more: Partial<Candidate> = {}): Candidate {
  return { id: time, source: 'home', time: new Date(time), complete: true, ...more };
}

function kept(snapshots: Candidate[], policy: Partial<Retention>, now = NOW) {
  const verdicts = planRetention(snapshots, { ...NOTHING, ...policy }, now);
  return verdicts.filter(({ reasons }) => reasons.length > 0).map(({ snapshot }) => snapshot.id);
}

test('each rule keeps the newest snapshot of its periods, in UTC, and says so', () => {
  const times = [
    '2027-01-02T02:00Z',
    '2027-01-02T01:00Z',
    '2026-12-31T23:59Z',
    '2026-12-28T00:00Z',
    '2026-12-27T23:59Z',
    '2025-06-01T00:00Z',
  ];
  const policy = { keep_last: 1, keep_daily: 2, keep_weekly: 2, keep_monthly: 2, keep_yearly: 3 };
  expect(
    planRetention(
      times.map((time) => at(time)),
      policy,
      NOW,
    ).map(({ reasons }) => reasons),
  ).toEqual([
    [
      'newest complete',
      'keep_last (1)',
      'keep_daily (2027-01-02)',
      'keep_weekly (week of 2026-12-28)',
      'keep_monthly (2027-01)',
      'keep_yearly (2027)',
    ],
    [],
    ['keep_daily (2026-12-31)', 'keep_monthly (2026-12)', 'keep_yearly (2026)'],
    [],
    ['keep_weekly (week of 2026-12-21)'],
    ['keep_yearly (2025)'],
  ]);
});

test('a dead machine’s history stays, however old', () => {
  const history = ['2020-03-03', '2020-03-02', '2020-03-01'];
  expect(
    kept(
      history.map((time) => at(time)),
      { keep_daily: 3 },
    ),
  ).toEqual(history);
});

test('a snapshot dated years ahead pushes out no real one', () => {
  expect(kept([at('2035-01-01'), at('2027-01-01'), at('2026-12-31')], { keep_last: 1 })).toEqual([
    '2035-01-01',
    '2027-01-01',
  ]);
});

test('incomplete snapshots push out no complete one, and are thinned as a series of their own', () => {
  const incomplete = ['2027-01-02', '2027-01-01', '2026-12-31'].map((time) => at(time, { complete: false }));
  const complete = ['2026-12-30', '2026-12-29', '2026-12-28'].map((time) => at(time));
  expect(kept([...incomplete, ...complete], { keep_last: 2 })).toEqual([
    '2027-01-02',
    '2027-01-01',
    '2026-12-30',
    '2026-12-29',
  ]);
});

test('an older incomplete snapshot stays only where it is all that its period has', () => {
  const snapshots = [
    at('2027-01-02'),
    at('2027-01-01', { complete: false }),
    at('2026-12-15', { complete: false }),
  ];
  expect(kept(snapshots, { keep_last: 5, keep_monthly: 2 })).toEqual(['2027-01-02', '2026-12-15']);
});

const history = fc
  .array(
    fc.record({
      hours: fc.integer({ min: -20_000, max: 50 }),
      source: fc.constantFrom('a', 'b'),
      complete: fc.boolean(),
    }),
    { maxLength: 60 },
  )
  .map((drawn) =>
    drawn.map(({ hours, ...rest }, number) => ({
      id: String(number),
      time: new Date(NOW.getTime() + hours * HOUR),
      ...rest,
    })),
  );
const policy = fc.record(Object.fromEntries(Object.keys(NOTHING).map((rule) => [rule, fc.nat(4)])));

test('under any policy each source’s newest complete snapshot stays, and a second pass removes no more', () => {
  fc.assert(
    fc.property(history, policy, (snapshots, rules) => {
      const ids = kept(snapshots, rules);
      const remaining = snapshots.filter(({ id }) => ids.includes(id));
      for (const source of ['a', 'b']) {
        const newest = (list: Candidate[]) =>
          Math.max(
            ...list
              .filter((each) => each.source === source && each.complete && each.time <= NOW)
              .map(({ time }) => +time),
          );
        if (snapshots.every(({ time }) => time <= NOW)) expect(newest(remaining)).toBe(newest(snapshots));
      }
      expect(kept(remaining, rules)).toEqual(ids);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('forgetting day by day keeps what forgetting once at the end would', () => {
  const days = Array.from({ length: 500 }, (_, day) =>
    at(new Date(NOW.getTime() - (500 - day) * DAY).toISOString()),
  );
  let remaining: Candidate[] = [];
  for (const snapshot of days) {
    const ids = kept([...remaining, snapshot], DEFAULT_RETENTION, snapshot.time);
    remaining = [snapshot, ...remaining].filter(({ id }) => ids.includes(id));
  }
  expect(remaining.map(({ id }) => id)).toEqual(kept(days, DEFAULT_RETENTION));
});
