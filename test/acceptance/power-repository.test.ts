import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../shared/check/check.js';
import { forget } from '../../shared/prune/forget.js';
import { prune } from '../../shared/prune/prune.js';
import { RANDOM_PASSWORD_COST, sealKey } from '../../shared/repository/keys.js';
import { idOf, keyOf } from '../../shared/repository/layout.js';
import { initRepository, openRepository } from '../../shared/repository/repository.js';
import { listSnapshots } from '../../shared/repository/snapshots.js';
import { DEFAULT_RETENTION } from '../../shared/retention/policy.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { ModelDisk } from '../harness/power/disk.js';
import { tool } from '../harness/programs.js';
import { noise, PASSWORD, Workbench } from '../harness/workbench.js';

const LAST_ONE = { ...DEFAULT_RETENTION, keep_last: 1, keep_daily: 0, keep_weekly: 0, keep_monthly: 0 };
const CUTS = { claims: { done: /^\{/ }, matters: /(config|(keys|data\/..|index|snapshots)\/\w{64})$/ };

/** A repository on a disk of its own, with one snapshot. Its password is quick to try, as each state tries it. */
async function repositoryOnDisk() {
  const bench = await Workbench.with({ 'a stays': noise(20_000, 1), 'b changes': noise(60_000, 2) });
  const { storage, key } = bench.repository;
  rmSync(bench.stored('keys')[0]);
  const keyFile = await sealKey(key, PASSWORD, RANDOM_PASSWORD_COST);
  await storage.create(keyOf('keys', idOf(keyFile)), keyFile);
  const first = (await bench.backup()).snapshot;
  bench.write({ 'b changes': 'small now' });

  const disk = new ModelDisk(bench.repo);
  const run = async (...args: string[]) =>
    JSON.parse(await disk.record((launcher) => bench.bkp([...args, '--json'], { launcher })));

  /** Both tools read every snapshot and index whole. Gives the snapshots. */
  async function expectSound() {
    await bench.restic('check', '--read-data', '--no-lock');
    expect(await check(bench.repository)).toMatchObject({ ok: true });
    return (await listSnapshots(bench.repository)).map(({ id }) => id);
  }
  return { bench, disk, first, run, expectSound };
}

test('init leaves a repository or room for one, and a repository once it has said so', async () => {
  const bench = new Workbench();
  const disk = new ModelDisk();
  const storage = () => new FolderStorage(join(disk.root, 'new/repo'));
  bench.env.BKP_REPO = bench.env.RESTIC_REPOSITORY = storage().location;
  await disk.record((launcher) => bench.bkp(['init', '--json'], { launcher }));

  async function judge(claimed: ReadonlySet<'done'>) {
    if (!claimed.has('done') && !existsSync(join(storage().location, 'config')))
      await initRepository(storage(), PASSWORD);
    await openRepository(storage(), PASSWORD);
    await bench.restic('check', '--no-lock');
  }
  await disk.cutPower(CUTS, judge);
  await disk.expectNeeded([/^\.$/, /^new$/, /config-/], CUTS, judge);
});

test('a backup spoils no earlier one, is whole once it is reported, and the next works', async () => {
  const { bench, disk, first, run, expectSound } = await repositoryOnDisk();
  const { snapshot } = await run('backup', bench.source);

  async function judge(claimed: ReadonlySet<'done'>) {
    expect(await expectSound()).toEqual(
      expect.arrayContaining(claimed.has('done') ? [first, snapshot] : [first]),
    );
  }
  await disk.cutPower(CUTS, async (claimed) => {
    await judge(claimed);
    await bench.backup();
    await bench.expectRestoresSource();
  });
  const syncs = [/^data\/..\//, /^data\/..$/, /^index\//, /^index$/, /^snapshots\//, /^snapshots$/];
  await disk.expectNeeded(syncs, CUTS, judge);
});

test('forget and prune leave no snapshot or index that points at what has gone, and the next prune works', async () => {
  const { bench, disk, run, expectSound } = await repositoryOnDisk();
  const { snapshot } = await bench.backup();
  disk.settle();
  expect(await run('forget', '--keep-last', '1', '--prune')).toMatchObject({ prune: { packs_repacked: 1 } });

  async function judge(claimed: ReadonlySet<'done'>) {
    expect((await expectSound()).slice(claimed.has('done') ? 0 : -1)).toEqual([snapshot]);
  }
  await disk.cutPower(CUTS, async (claimed) => {
    await judge(claimed);
    await forget(bench.repository, { snapshots: [], policy: LAST_ONE });
    expect((await prune(bench.repository)).bytesRemaining).toBeLessThan(30_000);
    expect(await bench.restic('dump', 'latest', bench.path('b changes'))).toBe('small now');
  });
  await disk.expectNeeded([/^snapshots$/, /^index$/], CUTS, judge);
});

test.for([/^data\/..$/, /^index$/])(
  'a backup that builds on one which was killed before its sync of %s makes that durable',
  async (sync) => {
    const { bench, disk, run, expectSound } = await repositoryOnDisk();
    await run('backup', bench.source);
    disk.killBeforeSyncOf(sync);
    const { snapshot } = await run('backup', bench.source);
    await disk.cutPower({ ...CUTS, worstOnly: true }, async (claimed) => {
      const snapshots = await expectSound();
      if (claimed.has('done')) expect(snapshots).toContain(snapshot);
    });
  },
);

test('forget does not count on a snapshot that a killed backup left unsynced', async () => {
  const { bench, disk, first, run, expectSound } = await repositoryOnDisk();
  await run('backup', bench.source);
  disk.killBeforeSyncOf(/^snapshots$/);
  expect(await run('forget', '--keep-last', '1')).toMatchObject({ removed: [first] });
  await disk.cutPower(CUTS, async () => expect(await expectSound()).not.toEqual([]));
});

test('prune does not count on a removal that a killed forget left unsynced', async () => {
  const { bench, disk, run, expectSound } = await repositoryOnDisk();
  await bench.backup();
  disk.settle();
  await run('forget', '--keep-last', '1');
  disk.killBeforeSyncOf(/^snapshots$/);
  expect(await run('prune')).toMatchObject({ packs_repacked: 1 });
  await disk.cutPower({ ...CUTS, worstOnly: true }, expectSound);
});

test('a restore tears no file that it replaces, nor a large one, and is whole once it is reported', async () => {
  const large = Buffer.concat([noise(10_000, 1), Buffer.alloc(9 << 20), noise(10_000, 2)]);
  const files = { large, replaced: Buffer.from('saved'), 'folder/new': Buffer.from('saved too') };
  const bench = await Workbench.with({ replaced: 'older' });
  await bench.backup();
  const { target, restored } = await bench.restore();
  bench.write(files);
  await bench.backup();
  const disk = new ModelDisk(target);
  const args = ['restore', 'latest', '--target', target, '--overwrite', '--json'];
  await disk.record((launcher) => bench.bkp(args, { launcher }));

  const read = (name: string) =>
    existsSync(join(restored, name)) ? readFileSync(join(restored, name)) : undefined;
  const unlike = () =>
    Object.entries(files).flatMap(([name, content]) => (read(name)?.equals(content) ? [] : [name]));
  const cuts = { claims: CUTS.claims, matters: /\/(large|replaced|new)$/ };
  function judge(claimed: ReadonlySet<'done'>) {
    if (claimed.has('done')) expect(unlike()).toEqual([]);
    expect(['older', 'saved']).toContain(String(read('replaced')));
    if (read('large')) expect(unlike()).not.toContain('large');
  }
  await disk.cutPower(cuts, async (claimed) => {
    judge(claimed);
    expect(await bench.restore({ target, overwrite: true })).toMatchObject({ complete: true });
    expect(unlike()).toEqual([]);
  });
  await disk.expectNeeded([/everything/], cuts, judge);
});

test('a restore whose disk does not take what was written fails, and replaces nothing', async () => {
  const bench = await Workbench.with({ file: 'saved' });
  await bench.backup();
  const target = bench.newTarget();
  const strace = [tool('strace'), '--follow-forks', '--seccomp-bpf', '-o', '/dev/null', '--trace=syncfs'];
  const launcher = [...strace, '--inject=syncfs:error=EIO'];
  const restore = () => bench.bkp(['restore', 'latest', '--target', target, '--overwrite'], { launcher });
  const failed = { code: 1, stderr: expect.stringContaining('did not take all that was written') };
  expect(await restore()).toMatchObject(failed);

  bench.write({ file: 'newer' });
  await bench.backup();
  expect(await restore()).toMatchObject(failed);
  expect(readFileSync(join(target, bench.path('file')), 'utf8')).toBe('saved');
});
