import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TestAgent } from '../harness/agent.js';
import { describeTree } from '../harness/compare.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { scratchFolder } from '../harness/scratch.js';

const fleet = useFleet('folder');

async function replace(device: TestDevice, flags: string[]) {
  const { token } = await device.call<{ token: string }>('POST', '/replace');
  const hardware = new TestAgent();
  expect(await hardware.bkp(['enroll', ...flags], token)).toMatchObject({ code: 0 });
  hardware.start();
}

async function restoreSources(device: TestDevice) {
  const { jobs } = await device.call<{ jobs: { id: string }[] }>('POST', '/restore-sources');
  return Promise.all(jobs.map(({ id }) => fleet.coordinator.api.finishedJob(id)));
}

test('a dead server is replaced, restored in place, and backed up again only once it is released', async () => {
  const disk = folderWith({ 'home/ann/docs/letter': 'dear', 'srv/data': 2_000_000, 'etc/app.conf': 'key' });
  const paths = ['home/ann/docs', 'srv', 'etc/app.conf'].map((path) => join(disk, path));
  const device = await TestDevice.start(fleet, [{ name: 'all', plugin: 'files', config: { paths } }]);
  expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
  const original = ['home', 'srv', 'etc'].map((name) => describeTree(join(disk, name)));

  // The new machine is blank, and keeps one of the folders behind a symlink.
  for (const name of readdirSync(disk)) rmSync(join(disk, name), { recursive: true });
  mkdirSync(join(disk, 'volume'));
  symlinkSync('volume', join(disk, 'srv'));
  await replace(device, ['--allow-restore', disk]);
  expect(await device.agent.exited()).toBe(1);
  await expect(device.queueBackup()).rejects.toThrow('held');

  expect(await restoreSources(device)).toMatchObject([{ state: 'succeeded', files: 3 }]);
  expect(['home', 'volume', 'etc'].map((name) => describeTree(join(disk, name)))).toEqual(original);
  expect(await device.call('POST', '/release')).toMatchObject({ backups_held_at: null });
  const job = await device.backUp();
  expect(job).toMatchObject({ state: 'succeeded' });
  expect(job.bytes_stored).toBeLessThan(100_000);
  expect(await device.snapshots()).toHaveLength(2);
});

test('a restore in place writes nothing unless the policy allows every path', async () => {
  const [allowed, forbidden] = [folderWith({ a: '1' }), folderWith({ b: '2' })];
  const device = await TestDevice.start(
    fleet,
    [{ name: 'both', plugin: 'files', config: { paths: [allowed, forbidden] } }],
    ['--allow-restore', allowed],
  );
  await device.backUp();
  rmSync(join(allowed, 'a'));
  expect(await restoreSources(device)).toMatchObject([
    { state: 'failed', error: expect.stringContaining(forbidden) },
  ]);
  expect(readdirSync(allowed)).toEqual([]);
});

test('a retired device’s backups restore to another device', async () => {
  const source = folderWith({ file: 'kept' });
  const target = scratchFolder();
  const retired = await TestDevice.start(fleet, [filesSource('home', source)]);
  const heir = await TestDevice.start(fleet, [], ['--allow-restore', target]);
  await retired.backUp();
  await retired.call('DELETE');

  await expect(retired.restore({ snapshot: 'latest' })).rejects.toThrow('to_device');
  expect(await retired.restore({ snapshot: 'latest', to_device: heir.id, target })).toMatchObject({
    state: 'succeeded',
  });
  expect(existsSync(join(target, source, 'file'))).toBe(true);
});
