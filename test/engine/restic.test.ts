import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeAwkwardTree } from '../harness/awkward-tree.js';
import { describeTree } from '../harness/compare.js';
import { BKP } from '../harness/programs.js';
import { checkRandomHistories } from '../harness/random-history.js';
import { Workbench } from '../harness/workbench.js';

async function restoredByBkp(bench: Workbench) {
  const target = bench.newTarget();
  expect(await bench.json('restore', 'latest', '--target', target)).toMatchObject({
    errors: [],
    warnings: [],
  });
  return describeTree(join(target, bench.source));
}

describe('a tree with every awkward kind of file', () => {
  test('saved by bkp passes restic’s check, and both tools restore it identically', async () => {
    const bench = new Workbench();
    makeAwkwardTree(bench.source);
    const original = describeTree(bench.source);
    await bench.json('init');
    expect(await bench.json('backup', bench.source)).toMatchObject({ complete: true, warnings: [] });

    await bench.restic('check', '--read-data');
    expect(await bench.restoredByRestic()).toEqual(original);
    expect(await restoredByBkp(bench)).toEqual(original);
  });

  test.for(['1', '2'])(
    'saved by restic in format %s is checked, restored and added to by bkp',
    async (version) => {
      const bench = new Workbench();
      makeAwkwardTree(bench.source);
      await bench.restic('init', '--repository-version', version);
      await bench.restic('backup', bench.source);
      expect(await bench.json('check', '--read-data')).toMatchObject({ ok: true, snapshots: 1 });
      expect(await restoredByBkp(bench)).toEqual(describeTree(bench.source));

      bench.write({ added: 'compressible '.repeat(100) });
      expect(await bench.json('backup', bench.source)).toMatchObject({ bytes_transferred: 1300 });
      await bench.restic('check', '--read-data');
      expect(await bench.restoredByRestic()).toEqual(describeTree(bench.source));
    },
  );

  test('comes back with its holes, and its times before 1970 to the nanosecond', async () => {
    const bench = await Workbench.with();
    makeAwkwardTree(bench.source);
    await bench.backup();
    const { restored } = await bench.restore();

    expect(statSync(join(restored, 'sparse')).blocks * 512).toBeLessThanOrEqual(16 * 1024);
    const time = execFileSync('stat', ['--format=%y', join(restored, 'empty')], {
      env: { TZ: 'UTC', PATH: process.env.PATH },
    });
    expect(String(time)).toBe('1969-07-20 20:17:40.123456789 +0000\n');
  });

  test('is dumped as an archive from which GNU tar makes the same tree', async () => {
    const bench = await Workbench.with();
    makeAwkwardTree(bench.source);
    await bench.backup();
    const target = bench.newTarget();
    mkdirSync(target);

    const script = `"$@" | tar -xp --xattrs --xattrs-include='*' --numeric-owner --delay-directory-restore --warning=none -C "$0"`;
    const dump = [process.execPath, BKP, 'dump', 'latest', bench.source];
    execFileSync('bash', ['--norc', '-o', 'pipefail', '-c', script, target, ...dump], { env: bench.env });
    // tar lets what it makes inherit a folder's default access list, so attributes below that one differ.
    const comparable = (tree: object) =>
      Object.entries(tree).filter(([path]) => !path.startsWith('nested/a/'));
    expect(comparable(describeTree(join(target, bench.source)))).toEqual(
      comparable(describeTree(bench.source)),
    );
  });
});

test('a socket is recorded in a form that restic accepts, and comes back', async () => {
  const bench = await Workbench.with();
  const listen = 'net.createServer().listen("socket", () => process.kill(process.pid, "SIGKILL"))';
  expect(() => execFileSync(process.execPath, ['-e', listen], { cwd: bench.source })).toThrow();
  await bench.backup();

  await bench.restic('check');
  expect(lstatSync(join((await bench.restore()).restored, 'socket')).isSocket()).toBe(true);
});

test('random trees, changed between backups by either tool, come back identically through the other', () =>
  checkRandomHistories({ seed: 20270102, numRuns: 3 }));

test('a repository that restic has pruned still restores, and takes new backups', async () => {
  const bench = await Workbench.with({ old: 'gone soon', kept: 'stays' });
  await bench.backup();
  bench.write({ old: 'replaced' });
  await bench.backup();
  await bench.restic('forget', '--keep-last', '1', '--prune', '--max-unused', '0');
  await bench.expectRestoresSource();

  bench.write({ old: 'gone soon' });
  await bench.backup();
  await bench.expectRestoresSource();
});

test('exclude patterns leave out what they leave out in restic', async () => {
  const files = [
    'a.iso',
    'keep.iso',
    'x/a.iso',
    'x/cache/f',
    'x/y/z/deep.log',
    'x/y/n1',
    'x/y/nb',
    'é/ü',
    '[1]',
    'top',
    'x/top',
  ];
  const bench = await Workbench.with(Object.fromEntries(files.map((name) => [name, name])));
  bench.write({
    'tagged/CACHEDIR.TAG': 'Signature: 8a477f597d28d172789f06886806bc55',
    'tagged/f': '',
    'untagged/CACHEDIR.TAG': 'no',
    'untagged/f': '',
  });
  const exclude = [
    '*.iso',
    '!keep.iso',
    'cache/',
    'x/**/*.log',
    'n[^a-z]',
    'é/?',
    '\\[1\\]',
    bench.path('top'),
  ];
  const flags = [...exclude.flatMap((pattern) => ['--exclude', pattern]), '--exclude-caches'];

  const { snapshot } = await bench.json('backup', bench.source, ...flags);
  await bench.restic('backup', bench.source, ...flags);
  const listing = async (id: string) =>
    (await bench.json('ls', id)).map(({ path }: { path: string }) => path);
  const ours = await listing(snapshot);
  expect(ours).toEqual(await listing('latest'));
  expect(ours).toContain(bench.path('keep.iso'));
  expect(ours).not.toContain(bench.path('x/y/n1'));
});
