import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeTree } from '../harness/compare.js';
import { filesIn, flipBit, verificationOf } from '../harness/damage.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { runProgram } from '../harness/processes.js';
import { BKP_COORDINATOR } from '../harness/programs.js';

const fleet = useFleet('folder');

test('a flipped bit and a deleted pack are each found and reported, and the next backup makes the restore whole', async () => {
  const { api } = fleet.coordinator;
  const data = folderWith({ 'books/ledger': 300_000 });
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  const snapshot = (await device.backUp()).snapshots[0]!.id;
  const { repository } = await device.recovery();
  const proof = verificationOf(api, device.id);
  const command = (...args: string[]) =>
    runProgram(process.execPath, [BKP_COORDINATOR, ...args], {
      env: { BKP_URL: api.url, BKP_TOKEN: api.token },
    });
  const verifyCommand = () => command('verify', device.id);
  expect(await verifyCommand()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('rebuilt 1 files'),
  });

  const ledger = join(data, 'books/ledger');
  const harms = [
    { harm: flipBit, ofTrees: false, lost: ledger, said: 'blobs cannot be read' },
    { harm: rmSync, ofTrees: false, lost: ledger, said: 'is missing from storage' },
    { harm: flipBit, ofTrees: true, lost: join(data, 'books'), said: 'blobs cannot be read' },
  ];
  const treePack = filesIn(repository, 'data')[1]!;
  const harmed = new Set<string>();
  for (const { harm, ofTrees, lost, said } of harms) {
    const { proven_restorable_at } = await proof.device();
    const packs = filesIn(repository, 'data').filter((path) => !harmed.has(path));
    // The largest pack holds the file.
    for (const pack of ofTrees ? [treePack] : packs.slice(0, 1)) {
      harm(pack);
      harmed.add(pack);
    }

    const { code, stdout } = await verifyCommand();
    expect(code).toBe(1);
    expect(stdout).toContain(said);
    expect(stdout).toContain(`Snapshot ${snapshot.slice(0, 8)} has lost 1 of its files:\n  ${lost}\n`);
    expect(await proof.device()).toMatchObject({ proven_restorable_at, damage: {} });
    expect(await command('status', '--check')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('are damaged'),
    });

    expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
    const healed = await proof.once(({ damage }) => !damage);
    expect(healed.proven_restorable_at! > proven_restorable_at!).toBe(true);
    expect((await proof.snapshots()).filter(({ damage }) => damage)).toEqual([]);
    const job = await device.restore({ snapshot });
    expect(job).toMatchObject({ state: 'succeeded' });
    expect(describeTree(join(job.restored_to!, data))).toEqual(describeTree(data));
  }
});
