import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MIB } from '../../shared/sizes.js';
import { bkp, restic, type Contender } from './contenders.js';
import { DATA_SETS, writeNoise } from './data.js';
import { ManagedDevice } from './managed-device.js';
import { measure, run } from './measure.js';
import { proveArchive, proveSound } from './proof.js';
import { megabytes, printTable, seconds, verdict } from './results.js';
import { withCoordinator } from './servers.js';

const [IDLE_LIMIT, BACKUP_LIMIT] = [100e6, 400e6];

export async function benchMemory(scratch: string) {
  const [small, huge] = ['small-', 'huge-'].map((name) => mkdtempSync(join(scratch, name)));
  DATA_SETS.tiny.make(small);
  const idle = await withCoordinator({}, (coordinator) =>
    ManagedDevice.with(coordinator, { source: small, home: scratch }, async (device) => {
      await device.backUp();
      return device.idleBytes();
    }),
  );
  writeNoise(join(huge, 'disk.img'), 2048 * MIB);
  const [{ peakBytes }] = await backUp(bkp, huge, 1, scratch);

  const cells = (bytes: number, limit: number) => [
    megabytes(bytes),
    verdict(megabytes(limit), bytes <= limit),
  ];
  printTable(
    ['Memory', 'bkp', 'Target'],
    [
      ['An idle agent, after a job', ...cells(idle, IDLE_LIMIT)],
      ['A backup of a 2 GiB file', ...cells(peakBytes, BACKUP_LIMIT)],
    ],
  );
}

/** One file in ten has content, so that the data fits a small disk. */
export async function benchManyFiles(scratch: string, title: string, folders: number, filesInEach: number) {
  const source = join(scratch, 'data');
  for (let folder = 0; folder < folders; folder++) {
    const path = join(source, String(folder % 100), String(folder));
    mkdirSync(path, { recursive: true });
    for (let file = 0; file < filesInEach; file++)
      writeFileSync(join(path, `message-${file}`), file % 10 === 0 ? `${folder} ${file}` : '');
  }
  const theirs = await backUp(restic, source, folders * filesInEach, scratch);
  const ours = await backUp(bkp, source, folders * filesInEach, scratch);
  const rows = ['First backup', 'Nothing changed'].map((name, step) => [
    name,
    ...[ours, theirs].map((runs) => `${megabytes(runs[step].peakBytes)}, ${seconds(runs[step].wallSeconds)}`),
    verdict('No more memory than restic', ours[step].peakBytes <= theirs[step].peakBytes),
  ]);
  printTable([title, 'bkp', 'restic', 'Target'], rows);
}

/** A first backup, and a second with nothing changed. */
async function backUp(contender: Contender, source: string, files: number, scratch: string) {
  const home = mkdtempSync(join(scratch, 'home-'));
  const settings = contender.settings(home);
  await run([...contender.program, ...contender.init], settings);
  const command = [...contender.program, ...contender.backup(source, 'any')];
  const runs = [await measure(command, settings), await measure(command, settings)];
  if (contender === bkp) {
    await proveArchive([...bkp.program, 'dump', 'latest', '/'], settings, '/', files);
    await proveSound(restic.settings(home));
  }
  return runs;
}
