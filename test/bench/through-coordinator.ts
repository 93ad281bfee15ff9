import { mkdtempSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { TestCoordinator } from '../harness/coordinator.js';
import { bkp, restic } from './contenders.js';
import { ManagedDevice } from './managed-device.js';
import { inTurn, measure, run, type Settings } from './measure.js';
import { proveSame, proveSound } from './proof.js';
import { withCoordinator, withMinio } from './servers.js';
import type { Trial } from './trial.js';

export function benchToFolder(trial: Trial) {
  return withCoordinator({}, (coordinator) => compare(trial, 'a folder', coordinator, restic.settings));
}

/** The coordinator's bucket is under object lock. restic's cannot be. */
export function benchToMinio(trial: Trial) {
  return withMinio(({ env, lockedUrl }) =>
    withCoordinator({ ...env, BKP_STORAGE_URL: `${lockedUrl}/fleet` }, (coordinator) =>
      compare(trial, 'MinIO', coordinator, (home) => ({
        ...env,
        ...restic.settings(home),
        RESTIC_REPOSITORY: `s3:${env.AWS_ENDPOINT_URL}/backups/${basename(home)}`,
      })),
    ),
  );
}

async function compare(
  { source, scratch, rounds, results }: Trial,
  storage: string,
  coordinator: TestCoordinator,
  resticSettings: (home: string) => Settings,
) {
  const row = { name: `First backup through the coordinator, to ${storage}`, target: 1.5, peers: ['restic'] };

  const ours = (home: string) =>
    ManagedDevice.with(coordinator, { source, home }, async (device) => {
      results.add(row, 'bkp', await device.backUp());
      await run([...bkp.program, ...bkp.restore('latest')], device.settings, home);
      await proveSame(source, join(home, source));
      await proveSound(await device.resticSettings());
    });

  async function theirs(home: string) {
    const settings = resticSettings(home);
    await run([...restic.program, ...restic.init], settings);
    const measured = await measure([...restic.program, ...restic.backup(source, 'first')], settings, {
      warm: [source],
    });
    const listed = await run([...restic.program, 'snapshots', '--json'], settings);
    results.add(row, 'restic', {
      ...measured,
      storedBytes: JSON.parse(listed.stdout)[0].summary.data_added_packed,
    });
  }

  for (let round = 0; round < rounds; round++)
    for (const play of inTurn([ours, theirs], round)) await play(mkdtempSync(join(scratch, 'device-')));
}
