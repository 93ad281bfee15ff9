import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeTree } from '../harness/compare.js';
import type { ApiJob, ApiPage } from '../harness/coordinator-api.js';
import { filesSource, TestDevice, useFleet } from '../harness/device.js';
import { linuxSource } from '../harness/linux-source.js';
import { until } from '../harness/processes.js';
import { removeFolder, scratchFolder } from '../harness/scratch.js';

const fleet = useFleet('folder');

/** Lets the schedule queue one backup, and gives it once it has ended. */
async function scheduledBackup(device: TestDevice) {
  const { api } = fleet.coordinator;
  const jobs = async () =>
    (await api.get<ApiPage<ApiJob>>(`/api/jobs?tenant=${fleet.tenant}&device_id=${device.id}`)).items;
  const known = new Set((await jobs()).map(({ id }) => id));
  await device.call('PATCH', '', { schedule: '* * * * *' });
  const queued = await until(async () => (await jobs()).find(({ id }) => !known.has(id)));
  await device.call('PATCH', '', { schedule: null });
  return api.finishedJob(queued!.id);
}

/** Edits, adds, moves and removes files, and gives the size of those that it edited or added. */
function change(tree: string) {
  const edited = readdirSync(join(tree, 'kernel'))
    .filter((name) => name.endsWith('.c'))
    .map((name) => join(tree, 'kernel', name));
  for (const path of edited) appendFileSync(path, '/* changed */\n');
  writeFileSync(join(tree, 'NEWS'), 'A new file.\n');
  renameSync(join(tree, 'sound'), join(tree, 'audio'));
  rmSync(join(tree, 'samples'), { recursive: true });
  return [...edited, join(tree, 'NEWS')].reduce((sum, path) => sum + statSync(path).size, 0);
}

test('the Linux source is backed up on a schedule, then only its changes, and both tools restore it', async () => {
  const tree = join(scratchFolder(), 'linux');
  execFileSync('cp', ['-a', linuxSource(), tree]);
  execFileSync('chmod', ['-R', 'u+w', tree]);
  const device = await TestDevice.start(fleet, [filesSource('linux', tree)]);

  const original = describeTree(tree);
  const first = await scheduledBackup(device);
  expect(first).toMatchObject({ state: 'succeeded', warnings: [] });
  expect(first.files).toBeGreaterThan(70_000);

  const changedBytes = change(tree);
  const second = await scheduledBackup(device);
  expect(second).toMatchObject({ state: 'succeeded', warnings: [] });
  expect(second.bytes_stored).toBeLessThan(changedBytes);
  console.info(`Stored ${first.bytes_stored} of ${first.bytes_total} bytes, then ${second.bytes_stored}.`);

  await device.restic('check', '--read-data');
  for (const [job, expected] of [
    [first, original],
    [second, describeTree(tree)],
  ] as const) {
    const snapshot = job.snapshots[0]!.id;
    const byRestic = scratchFolder();
    await device.restic('restore', snapshot, '--target', byRestic);
    const ours = await device.restore({ snapshot });
    expect(ours).toMatchObject({ state: 'succeeded' });
    for (const target of [byRestic, ours.restored_to!]) {
      expect(describeTree(join(target, tree))).toEqual(expected);
      removeFolder(join(target, tree));
    }
  }
});
