import { expect, test } from 'vitest';
import { DEFAULT_RETENTION } from '../../shared/retention/policy.js';
import { runsPerMonth } from '../scheduling/occurrences.js';
import { project, volumesOf, type Terms } from './projection.js';

const GB = 1e9;
const now = new Date('2026-03-31T12:00:00Z');
const snapshot = (bytesStored: number, isFirst = false) => ({ bytesStored, isFirst, versionBytes: 100 * GB });
const first = snapshot(100 * GB, true);

function projectionOf(schedule: string, terms: Partial<Terms> = {}) {
  return project(
    { bytesPerRun: GB, versionBytes: 100 * GB, runsAveraged: 1 },
    { runsPerMonth: runsPerMonth(schedule, now), retention: DEFAULT_RETENTION, lockFloorDays: 14, ...terms },
  );
}

test('fewer than two backups give no figure', () => {
  expect(volumesOf([])).toBeUndefined();
  expect(volumesOf([[first]])).toBeUndefined();
  expect(volumesOf([[snapshot(GB)]])).toBeUndefined();
  expect(volumesOf([[first], [first]])).toBeUndefined();
});

test('the volume of a run is the mean of the last 30, without the first snapshot', () => {
  expect(volumesOf([[snapshot(3 * GB)], [snapshot(GB)], [first]])?.bytesPerRun).toBe(2 * GB);
  const recent = Array.from({ length: 30 }, () => [snapshot(GB)]);
  expect(volumesOf([...recent, [snapshot(90 * GB)], [first]])?.bytesPerRun).toBe(GB);
});

test('a source that is added later counts for the full version, and not as growth', () => {
  expect(volumesOf([[snapshot(GB), first], [first]])).toMatchObject({
    bytesPerRun: GB,
    versionBytes: 200 * GB,
  });
});

test('raw growth is the volume times 30.4 runs a month when daily, and 2,920 every quarter hour', () => {
  expect(projectionOf('0 2 * * *').raw).toEqual({
    months_1: 30_416_666_667,
    months_6: 182.5 * GB,
    months_12: 365 * GB,
  });
  expect(projectionOf('*/15 * * * *').raw.months_1).toBe(2920 * GB);
});

test('daily, 1 GB a run of 100 GB, comes to 100 + 7 + 14 + 56 + 365 + 28 = 570 GB before the allowance', () => {
  const { steadyState, steadyStateBytes } = projectionOf('0 2 * * *');
  expect(steadyState).toEqual({
    full_version: 100 * GB,
    keep_last: 7 * GB,
    keep_daily: 14 * GB,
    keep_weekly: 56 * GB,
    keep_monthly: 365 * GB,
    keep_yearly: 0,
    locked: 28 * GB,
    allowance: (57 + 50) * GB + 32 * 2 ** 20,
  });
  expect(steadyStateBytes - steadyState.allowance).toBe(570 * GB);
});

test('a calendar version costs at least one run, and at most a full version', () => {
  expect(projectionOf('0 3 * * 1').steadyState.keep_daily).toBe(14 * GB);
  expect(projectionOf('*/15 * * * *').steadyState).toMatchObject({
    keep_daily: 14 * 96 * GB,
    keep_weekly: 800 * GB,
  });
  const retention = { ...DEFAULT_RETENTION, keep_yearly: 3 };
  expect(projectionOf('0 2 * * *', { retention }).steadyState.keep_yearly).toBe(300 * GB);
});

test('without a lock, space still waits one day for prune', () => {
  expect(projectionOf('0 2 * * *', { lockFloorDays: 0 }).steadyState.locked).toBe(GB);
});
