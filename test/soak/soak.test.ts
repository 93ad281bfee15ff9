import { expect, test } from 'vitest';
import { MINUTE } from '../../shared/clock.js';
import { scratchFolder } from '../harness/scratch.js';
import { FAULTS, type FaultName } from './faults.js';
import { planFaults } from './plan.js';
import { runSoak } from './run.js';

const kinds = Object.keys(FAULTS) as FaultName[];

test('a seed replays the same schedule of faults, and another seed does not', () => {
  const planOf = (seed: string) => planFaults({ seed, faults: 1000, devices: 6, kinds });
  expect(planOf('a')).toHaveLength(1000);
  expect(planOf('a')).toEqual(planOf('a'));
  expect(planOf('a')).not.toEqual(planOf('b'));
  expect(new Set(planOf('a').map(({ name }) => name))).toEqual(new Set(kinds));
});

test('a fleet that meets each kind of fault loses nothing', { timeout: 10 * MINUTE }, async ({ signal }) => {
  const options = { seed: '3', faults: kinds.length, devices: 3, kinds, without: [], patience: 240 };
  const report = await runSoak(options, scratchFolder(), signal);
  expect(report.findings).toEqual([]);
  expect(report.jobs['backup succeeded']).toBeGreaterThanOrEqual(options.devices);
  // Three kinds need a run to be under way.
  expect(Object.keys(report.faults).length).toBeGreaterThanOrEqual(kinds.length - 3);
});
