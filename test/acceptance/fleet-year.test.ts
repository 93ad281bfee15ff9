import { expect, test } from 'vitest';
import { useRig } from '../harness/coordinator-rig.js';
import { liveThrough } from '../harness/simulated-year.js';

const rig = useRig();

test('in a year no device that keeps its schedule is ever stale, and each that stops is stale at its stale_at', async () => {
  const runsOfThoseThatKeepOn = 365 + 52 + 261 + 9 * 261 + 24;
  expect(await liveThrough(rig, 365, [20, 58, 183])).toBeGreaterThan(runsOfThoseThatKeepOn);
});
