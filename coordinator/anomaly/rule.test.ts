import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../shared/clock.js';
import { judgeRun, type Run } from './rule.js';

type Step = { scrambled?: number; erased?: number; standing?: Run['standing'] };

/** Judges the last of these runs on a source of 1,000 files. Run n compares with snapshot n. */
function judge(interval: number, ...steps: Step[]) {
  const [run, ...earlier] = steps
    .map(({ scrambled = 0, erased = 0, standing }, n): Run => ({
      time: new Date((n + 1) * interval),
      standing,
      churn: {
        baseline: { id: String(n), time: new Date(n * interval), files: 1000, bytes: 1e6 },
        scrambled: { files: scrambled, bytes: scrambled * 1000 },
        erased: { files: erased, bytes: erased * 1000 },
      },
    }))
    .reverse();
  const suspicion = judgeRun(run!, earlier);
  return suspicion && `${suspicion.kind} after ${suspicion.last_good.id}`;
}

const times = (count: number, step: Step) => Array.from({ length: count }, () => step);

test('each kind trips at its floor', () => {
  expect(judge(DAY, { scrambled: 199 })).toBeUndefined();
  expect(judge(DAY, { scrambled: 200 })).toBe('ransomware after 0');
  expect(judge(DAY, { erased: 499 })).toBeUndefined();
  expect(judge(DAY, { erased: 500 })).toBe('wipe after 0');
});

test('a run is judged against the habit of its source', () => {
  const habit = times(9, { scrambled: 150 });
  expect(judge(DAY, ...habit, { scrambled: 300 })).toBeUndefined();
  expect(judge(DAY, ...habit, { scrambled: 900 })).toBe('ransomware after 9');
  expect(judge(DAY, ...times(9, { erased: 400 }), { erased: 990 })).toBe('wipe after 9');
});

test('runs under a hold become the habit only when an admin calls them expected', () => {
  const all = { scrambled: 1000 };
  expect(judge(DAY, ...times(9, { ...all, standing: 'suspect' }), all)).toBe('ransomware after 9');
  expect(judge(DAY, ...times(9, {}), { ...all, standing: 'expected' }, all)).toBeUndefined();
});

test('an attack spread over frequent runs adds up, and the last good snapshot is the one before it', () => {
  const quiet = times(3, { erased: 20 });
  expect(judge(15 * MINUTE, ...quiet, ...times(3, { scrambled: 50 }))).toBeUndefined();
  expect(judge(15 * MINUTE, ...quiet, ...times(4, { scrambled: 50 }))).toBe('ransomware after 3');
  expect(judge(15 * MINUTE, ...quiet, { erased: 900 })).toBe('wipe after 3');
});

test('a steady trickle that is the habit never adds up', () => {
  expect(judge(15 * MINUTE, ...times(200, { scrambled: 10 }))).toBeUndefined();
});
