import { linkSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describeTree } from '../harness/compare.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { until } from '../harness/processes.js';
import { scratchFolder } from '../harness/scratch.js';

function sampleFolder() {
  const folder = folderWith({ 'notes/a.txt': 'alpha', 'notes/ü b.txt': 'beta', empty: '', large: 3_000_000 });
  writeFileSync(Buffer.from(`${folder}/not-utf8-\xff`, 'latin1'), 'gamma', { mode: 0o4711 });
  symlinkSync('notes/a.txt', join(folder, 'symlink'));
  linkSync(join(folder, 'empty'), join(folder, 'hard-link'));
  return folder;
}

describe.each(['folder', 'MinIO'] as const)('with storage in %s', (storage) => {
  const fleet = useFleet(storage);

  test('a backup comes back the same by a restore job, in the shell, and through stock restic', async () => {
    const data = sampleFolder();
    const device = await TestDevice.start(fleet, [filesSource('data', data)]);
    const backup = await device.backUp();
    expect(backup).toMatchObject({ state: 'succeeded', warnings: [], bytes_total: 3_000_014 });

    const job = await device.restore({ snapshot: backup.snapshots[0]!.id });
    expect(job).toMatchObject({
      state: 'succeeded',
      restored_to: join(device.agent.folder, 'restores', job.id),
    });
    const [shell, restic] = [scratchFolder(), scratchFolder()];
    expect(await device.agent.bkp(['restore', 'latest', '--target', shell])).toMatchObject({ code: 0 });
    await device.restic('check', '--read-data');
    await device.restic('restore', 'latest', '--target', restic);
    for (const target of [job.restored_to!, shell, restic]) {
      expect(describeTree(join(target, data))).toEqual(describeTree(data));
    }
    expect(statSync(device.agent.folder).mode & 0o777).toBe(0o700);

    const { password } = await device.recovery();
    const logs = device.agent.output + fleet.coordinator.output;
    expect(logs).not.toContain(password);
    expect(logs).not.toMatch(/signature=|PRIVATE KEY/i);
  });

  test('a second backup stores only the change, and chosen paths of the first go to another device', async () => {
    const data = sampleFolder();
    const [device, other] = await Promise.all([
      TestDevice.start(fleet, [filesSource('data', data)]),
      TestDevice.start(fleet, []),
    ]);
    const first = await device.backUp();
    writeFileSync(join(data, 'notes/a.txt'), 'changed');
    const second = await device.backUp();
    expect(second).toMatchObject({ state: 'succeeded', bytes_transferred: 'changed'.length });
    expect(second.bytes_stored).toBeLessThan(10_000);
    await until(async () => (await device.view()).working_copy_bytes === second.bytes_total);

    const job = await device.restore({
      snapshot: first.snapshots[0]!.id,
      include: ['a.txt'],
      to_device: other.id,
    });
    expect(job).toMatchObject({
      state: 'succeeded',
      restored_to: join(other.agent.folder, 'restores', job.id),
    });
    const restored = join(job.restored_to!, data);
    expect(readdirSync(restored, { recursive: true })).toEqual(['notes', 'notes/a.txt']);
    expect(readFileSync(join(restored, 'notes/a.txt'), 'utf8')).toBe('alpha');
    expect(JSON.parse((await other.agent.bkp(['snapshots', '--json'])).stdout)).toEqual([]);
  });
});
