import { expect, test } from 'vitest';
import { scratchFolder } from '../harness/scratch.js';
import { runSoak } from '../soak/run.js';
import type { SoakOptions } from '../soak/soak.js';

async function findingsOf(options: Omit<SoakOptions, 'seed' | 'devices'>) {
  const { findings } = await runSoak({ seed: '1', devices: 2, ...options }, scratchFolder());
  return findings.map(({ kind }) => kind);
}

test('the soak’s checker names each promise that a missing safety step breaks', async () => {
  const found = await findingsOf({
    without: ['pause-journal', 'ctime', 'success-needs-commit', 'occurrence-once'],
    kinds: ['reboot-while-paused', 'delay-coordinator-link'],
    faults: 40,
    patience: 45,
  });
  const broken = [
    'source left paused',
    'restores differently',
    'success without a snapshot',
    'occurrence queued twice',
  ];
  expect(found).toEqual(expect.arrayContaining(broken));
});

test('it notices a job that nobody takes from a hung agent, and snapshots without an index', async () => {
  const found = await findingsOf({
    without: ['lease-reaper', 'index-before-snapshot'],
    kinds: ['hang-job'],
    faults: 6,
    patience: 45,
  });
  expect(found).toEqual(expect.arrayContaining(['stuck', 'not compliant', 'repository damaged']));
});
