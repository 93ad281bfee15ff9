import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import type { BackupOptions } from '../../shared/backup/backup.js';
import { createTasks } from '../../shared/backup/survey-tasks.js';
import type { BackupSetup } from '../../shared/backup/tasks.js';
import { check } from '../../shared/check/check.js';
import { takeInventory } from '../../shared/repository/inventory.js';
import { WorkerPool } from '../../shared/threads/pool.js';
import { filesIn, flipBit, rewrite } from '../harness/damage.js';
import { until } from '../harness/processes.js';
import { tool } from '../harness/programs.js';
import { noise, UNPRIVILEGED, Workbench } from '../harness/workbench.js';

afterEach(() => void vi.restoreAllMocks());

const FILES = { 'a/b/c/deep': noise(9000), 'a/b/other': 'other', 'a/side/file': 'side', 'z/file': 'z' };

/** What was written within the kernel's last tick is never taken as known. */
async function settle() {
  const written = Date.now();
  await until(() => Date.now() > written + 25);
}

async function backedUp(files: Record<string, string | Buffer> = FILES) {
  const bench = await Workbench.with(files);
  await settle();
  await bench.backup();
  return bench;
}

/** Backs up, and gives the source's folders that were scanned. */
async function scannedBy(bench: Workbench, options: Partial<BackupOptions> = {}) {
  await settle();
  const run = vi.spyOn(WorkerPool.prototype, 'run');
  const result = await bench.backup(options);
  const paths = run.mock.calls.flatMap(([task, input]) =>
    task === 'openDirectory' ? [(input as { scope: { path: string } }).scope.path] : [],
  );
  run.mockRestore();
  const inside = paths.filter((path) => path.startsWith(bench.source));
  return { result, scanned: inside.map((path) => path.slice(bench.source.length) || '/').sort() };
}

async function sourceTree(bench: Workbench, snapshot: string) {
  const listing = await bench.restic('cat', 'tree', `${snapshot}:${bench.folder}`);
  return JSON.parse(listing).nodes.find(({ name }: { name: string }) => name === 'source').subtree;
}

test('only the folders above a change are scanned, and the figures are whole', async () => {
  const bench = await backedUp();
  const unchanged = await scannedBy(bench);
  expect(unchanged.scanned).toEqual([]);
  expect(unchanged.result.figures).toMatchObject({ files: 4, bytesTotal: 9010, bytesTransferred: 0 });

  bench.write({ 'a/b/other': 'OTHER!' });
  const changed = await scannedBy(bench);
  expect(changed.scanned).toEqual(['/', '/a', '/a/b']);
  expect(changed.result.figures).toMatchObject({ files: 4, bytesTotal: 9011, bytesTransferred: 6 });
  expect((await scannedBy(bench)).scanned).toEqual([]);

  const byScanning = await bench.backup({}, { ...bench.repository, memos: undefined });
  expect(await sourceTree(bench, changed.result.snapshot)).toBe(await sourceTree(bench, byScanning.snapshot));
});

const CHANGES: Record<string, (file: string, bench: Workbench) => void> = {
  'new content of the same size and time'(file, bench) {
    const twin = join(bench.folder, 'twin');
    execFileSync('cp', ['--archive', file, twin]);
    fs.writeFileSync(file, noise(9000, 'other'));
    execFileSync('touch', ['--reference', twin, file]);
  },
  'a mode': (file) => fs.chmodSync(file, 0o600),
  'an attribute': (file) => execFileSync(tool('setfattr'), ['-n', 'user.note', '-v', 'x', file]),
  'a folder’s attribute': (file) =>
    execFileSync(tool('setfattr'), ['-n', 'user.a', '-v', 'x', join(file, '..')]),
  'a new name': (file) => fs.renameSync(file, `${file}2`),
  'a removal': (file) => fs.rmSync(file),
  'a write through a link from outside'(file, bench) {
    fs.linkSync(file, join(bench.folder, 'link'));
    fs.appendFileSync(join(bench.folder, 'link'), 'more');
    fs.rmSync(join(bench.folder, 'link'));
  },
  'an empty folder': (file) => fs.mkdirSync(`${file}.d`),
};

test.for(Object.keys(CHANGES))('%s, deep in a known folder, is saved', async (name) => {
  const bench = await backedUp();
  CHANGES[name](bench.path('a/b/c/deep'), bench);
  expect((await scannedBy(bench)).scanned).not.toContain('/z');
  await bench.expectRestoresSource();
});

test('a file that came during one backup and went after it is not in the next', async () => {
  const bench = await Workbench.with(FILES);
  await settle();
  // The totals come between the survey and the walk.
  const first = await bench.backup({ onTotals: () => bench.write({ 'a/b/c/.lock': 'passing' }) });
  fs.rmSync(bench.path('a/b/c/.lock'));
  expect([first.figures.files, (await scannedBy(bench)).result.figures.files]).toEqual([5, 4]);
});

test.for(['deep', 'empty'])('an entry “%s” that hid from one walk is in the next backup', async (name) => {
  const bench = await Workbench.with(FILES);
  fs.mkdirSync(bench.path('a/b/c/empty'));
  await settle();
  // As a share that stumbles would: the survey saw it, and no time or stamp shows that it was ever away.
  const { setUp } = WorkerPool.prototype;
  const hiding = vi.spyOn(WorkerPool.prototype, 'setUp').mockImplementation(function (this: never, setup) {
    const { selection } = setup as BackupSetup;
    setUp.call(
      this,
      selection ? { ...(setup as object), selection: { ...selection, exclude: [name] } } : setup,
    );
  });
  await bench.backup();
  hiding.mockRestore();
  expect((await scannedBy(bench)).scanned).toEqual(expect.arrayContaining(['/a/b/c']));
  await bench.expectRestoresSource();
});

test('a change at the far end of a large folder is saved', async () => {
  const names = Array.from({ length: 4200 }, (_, number) => [`wide/${10_000 + number}`, '']);
  const bench = await backedUp({ ...Object.fromEntries(names), 'wide/last/file': 'old', 'z/file': 'z' });
  expect((await scannedBy(bench)).scanned).toEqual([]);
  for (const name of ['wide/14199', 'wide/last/file']) {
    bench.write({ [name]: 'new' });
    expect((await scannedBy(bench)).result.figures).toMatchObject({ files: 4202, bytesTransferred: 3 });
  }
});

test('other exclusions, and paths named inside, give another tree', async () => {
  const bench = await backedUp();
  const filesWith = async (options: Partial<BackupOptions>) =>
    (await scannedBy(bench, options)).result.figures.files;
  expect(await filesWith({ exclude: ['deep'] })).toBe(3);
  expect(await filesWith({})).toBe(4);
  expect(await filesWith({ skip: [bench.path('a/b')] })).toBe(2);
  expect(await filesWith({})).toBe(4);
  bench.write({ 'a/CACHEDIR.TAG': 'Signature: 8a477f597d28d172789f06886806bc55' });
  expect(await filesWith({})).toBe(5);
  const inside = { excludeCaches: true, paths: [bench.source, bench.path('a/side')] };
  expect([
    await filesWith({ excludeCaches: true }),
    await filesWith(inside),
    await filesWith(inside),
  ]).toEqual([2, 3, 3]);
});

test('a file that could not be read makes every run incomplete, not only the first', async () => {
  const bench = await Workbench.with(FILES);
  fs.chmodSync(bench.path('a/b/other'), 0);
  await settle();
  const backUp = () => bench.bkp(['backup', bench.source], { launcher: UNPRIVILEGED });
  expect([(await backUp()).code, (await backUp()).code]).toEqual([3, 3]);
});

test('a file written within the survey’s tick keeps its folder unknown', async () => {
  const bench = await Workbench.with(FILES);
  const tasks = createTasks({ exclude: [], excludeCaches: false, oneFileSystem: false, skipped: new Set() });
  const digestAt = (age: number) => {
    vi.spyOn(Date, 'now').mockReturnValue(fs.statSync(bench.path('z/file')).ctimeMs + age);
    return tasks.survey([{ path: bench.path('z') as never }]).surveyed[0].digest;
  };
  expect(digestAt(1)).toBe('');
  expect(digestAt(5000)).toHaveLength(32);
});

const MISHAPS: Record<string, (bench: Workbench, data: string, trees: string) => unknown> = {
  'a lost data pack': (_, data) => fs.rmSync(data),
  'a cut data pack': (_, data) => rewrite(data, (bytes) => bytes.subarray(0, 100)),
  'a data pack that a check found damaged'(bench, data) {
    flipBit(data);
    return bench.bkp(['check', '--read-data']);
  },
  'a damaged tree pack': (_, __, trees) => flipBit(trees),
  'a damaged memo': (bench) => flipBit(filesIn(bench.env.BKP_CACHE_DIR!, '')[0], -40),
};

test.for(Object.keys(MISHAPS))('after %s nothing is taken as known', async (name) => {
  const bench = await backedUp();
  const [data, trees] = filesIn(bench.repo, 'data');
  await MISHAPS[name](bench, data, trees);
  expect((await scannedBy(bench)).scanned).toHaveLength(6);
  await bench.expectRestoresSource();
});

test('an index’s memo says what its file does, and hides no damage', async () => {
  const bench = await backedUp(Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`f${n}`, `${n}`])));
  const memos = join(bench.env.BKP_CACHE_DIR!, bench.repository.id, 'memos', 'indexes');
  const blobs = async (repository = bench.repository) => [...(await takeInventory(repository)).index];
  const parsed = await blobs({ ...bench.repository, memos: undefined });
  expect(fs.readdirSync(memos)).toHaveLength(1);
  expect(await blobs()).toEqual(parsed);
  fs.rmSync(memos, { recursive: true });
  expect([await blobs(), fs.readdirSync(memos).length, await blobs()]).toEqual([parsed, 1, parsed]);

  flipBit(bench.stored('index')[0]);
  expect(await check(bench.repository)).toMatchObject({ ok: false });
});
