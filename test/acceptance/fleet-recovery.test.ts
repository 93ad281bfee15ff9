import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import type { RecoveryStatus } from '../../coordinator/recovery/status.js';
import { describeTree } from '../harness/compare.js';
import { startCoordinator } from '../harness/coordinator.js';
import { filesSource, folderWith, TestDevice, type Fleet } from '../harness/device.js';
import { killMongodOf } from '../harness/mongo.js';
import { runProgram, until } from '../harness/processes.js';
import { BKP_COORDINATOR, PROJECT, tool } from '../harness/programs.js';
import { removeFolder, scratchFolder } from '../harness/scratch.js';

/** The shell blocks of the manual's last section. */
function linesFromTheManual() {
  const page = readFileSync(join(PROJECT, 'docs/disaster-recovery.md'), 'utf8');
  const section = page.slice(page.indexOf('## Restoring without bkp'));
  return [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, lines]) => lines!);
}

test('with only the storage and the key, an old snapshot restores: after recover, and with openssl and restic', async () => {
  const [storage, safe] = [scratchFolder(), scratchFolder()];
  const coordinator = await startCoordinator({ BKP_STORAGE_URL: storage });
  const { api, stateDir, settings } = coordinator;
  const command = (...args: string[]) =>
    runProgram(process.execPath, [BKP_COORDINATOR, ...args], {
      env: { PATH: process.env.PATH, ...settings },
    });

  const savedKey = join(safe, 'master.key');
  cpSync(join(stateDir, 'master.key'), savedKey);
  expect(coordinator.output).toContain('Save the master key');
  expect((await command('status')).stderr).toContain('nobody can ever restore');
  const inPlace = await command('recovery', 'confirm-key', join(stateDir, 'master.key'));
  expect(inPlace).toMatchObject({ code: 1, stderr: expect.stringContaining('state folder') });
  expect(await command('recovery', 'confirm-key', savedKey)).toMatchObject({ code: 0, stderr: '' });

  const fleet = { coordinator, tenant: (await api.post('/api/tenants', { name: 'Acme' })).id } as Fleet;
  const data = folderWith({ 'notes.txt': 'old', large: 1_000_000 });
  const oldTree = describeTree(data);
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  const old = (await device.backUp()).snapshots[0]!.id;
  await until(async () => !(await api.get<RecoveryStatus>('/api/recovery')).changes_waiting);
  writeFileSync(join(data, 'notes.txt'), 'new');
  await device.backUp();
  const snapshots = (await device.snapshots()).map(({ id, source, time }) => ({ id, source, time }));

  await coordinator.kill();
  await killMongodOf(stateDir);
  removeFolder(stateDir);

  const [define, find, restore] = linesFromTheManual();
  const shell = async (lines: string | undefined, variables: object) => {
    const env = {
      PATH: `${dirname(tool('restic'))}:${process.env.PATH}`,
      HOME: safe,
      STORAGE: storage,
      ...variables,
    };
    const { code, stdout, stderr } = await runProgram('sh', ['-ec', `${define}${lines}`], { cwd: safe, env });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const listed = JSON.parse(
    await shell(find, { COPIES: readdirSync(join(storage, 'bkp-coordinator')).sort().at(-1) }),
  );
  expect(listed.customer).toBe('Acme');
  await shell(restore, { PREFIX: listed.prefix, SNAPSHOT: old });
  expect(describeTree(join(safe, 'restored', data))).toEqual(oldTree);

  settings.BKP_MASTER_KEY_FILE = savedKey;
  const recovered = await command('recover');
  expect(recovered.code, recovered.stderr).toBe(0);
  expect(recovered.stdout).toContain('customers: 1, devices: 1, snapshots: 2');
  expect(recovered.stdout).toContain('revoked since then works again');
  await coordinator.start();

  expect(await device.snapshots()).toMatchObject(snapshots);
  const job = await device.restore({ snapshot: old });
  expect(describeTree(join(job.restored_to!, data))).toEqual(oldTree);
  expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
  expect((await command('status')).stderr).toMatch(/^bkp-coordinator: All deletion is on hold.*\n$/);
  expect((await command('recovery', 'release')).stdout).toMatch(/Deletion: +allowed/);

  await api.post('/api/tenants', { name: 'Made just before the stop' });
  const copies = () => coordinator.output.split('Copied the database').length;
  const before = copies();
  await coordinator.stop();
  await until(() => copies() > before);
});
