import { chmodSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../shared/check/check.js';
import { forget } from '../../shared/prune/forget.js';
import { prune } from '../../shared/prune/prune.js';
import { RepositoryLock } from '../../shared/repository/lock.js';
import { listSnapshots } from '../../shared/repository/snapshots.js';
import { DEFAULT_RETENTION } from '../../shared/retention/policy.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { withHooks } from '../harness/faulty-storage.js';
import { Forge } from '../harness/forge.js';
import { noise, Workbench } from '../harness/workbench.js';

const SIZE = 200_000;
const LAST_ONE = { ...DEFAULT_RETENTION, keep_last: 1, keep_daily: 0, keep_weekly: 0, keep_monthly: 0 };

const occupied = (bench: Workbench) => bench.stored('').reduce((sum, path) => sum + statSync(path).size, 0);
const largestPack = (bench: Workbench) =>
  bench.stored('data').sort((a, b) => statSync(b).size - statSync(a).size)[0];

function flipBit(path: string, offset: number) {
  const bytes = readFileSync(path);
  bytes[offset] ^= 1;
  chmodSync(path, 0o600);
  writeFileSync(path, bytes);
}

/** Two snapshots. Of the first one's pack, the second needs only `a stays`. */
async function withWaste() {
  const bench = await Workbench.with({ 'a stays': noise(SIZE, 1), 'b goes': noise(3 * SIZE, 2) });
  const first = await bench.backup();
  bench.write({ 'b goes': 'small now' });
  return { bench, first: first.snapshot, second: (await bench.backup()).snapshot };
}

async function withForgottenWaste() {
  const { bench } = await withWaste();
  await forget(bench.repository, { snapshots: [], policy: LAST_ONE });
  return bench;
}

test('forget and prune can be previewed, free what only forgotten snapshots needed, and satisfy restic', async () => {
  const { bench, first, second } = await withWaste();
  const before = bench.stored('');
  const preview = await bench.json('forget', '--keep-last', '1', '--prune', '--dry-run');
  expect(preview).toMatchObject({
    kept: [{ id: second, reasons: ['newest complete', 'keep_last (1)'] }],
    removed: [first],
  });
  expect(bench.stored('')).toEqual(before);

  expect((await bench.json('forget', '--keep-last', '1')).removed).toEqual([first]);
  const { bytes_freed } = await bench.json('prune');
  expect(bytes_freed).toBeCloseTo(preview.prune.bytes_freed, -3);
  expect(occupied(bench)).toBeLessThan(1.05 * SIZE);
  await bench.expectRestoresSource();
  expect(await bench.restic('check', '--read-data')).not.toMatch(/several indexes|not referenced/);
  expect(await bench.json('prune')).toMatchObject({ packs_removed: 0, packs_repacked: 0 });
});

test.for<[string, string[]]>([
  ['forget_nothing_asked', []],
  ['forget_nothing_asked', ['--keep-last', '0', '--keep-daily', '0']],
  ['usage', ['--keep-last', '-1']],
  ['forget_newest', ['latest']],
  ['forget_ambiguous', ['latest', '--keep-last', '1']],
  ['snapshot_missing', ['']],
])('forget refuses with %s for %j', async ([code, args]) => {
  const { bench } = await withWaste();
  expect(JSON.parse((await bench.bkp(['forget', '--json', ...args])).stdout).error.code).toBe(code);
  expect(await listSnapshots(bench.repository)).toHaveLength(2);
});

test('rules apply to each set of paths by itself', async () => {
  const bench = await Workbench.with({ 'a/file': '1', 'b/file': '2' });
  for (const name of ['a', 'b', 'b']) await bench.backup({ paths: [bench.path(name)] });
  await forget(bench.repository, { snapshots: [], policy: LAST_ONE });
  expect((await listSnapshots(bench.repository)).map(({ paths }) => paths[0])).toEqual([
    bench.path('a'),
    bench.path('b'),
  ]);
});

test('a prune does not run beside a backup', async () => {
  const bench = await withForgottenWaste();
  const lock = await RepositoryLock.take(bench.repository);
  await expect(prune(bench.repository)).rejects.toMatchObject({ code: 'repository_locked' });
  await lock.release();
});

test('a prune whose lock was removed deletes nothing', async () => {
  const bench = await withForgottenWaste();
  const packs = bench.stored('data');
  const sleeper = withHooks(bench.repository, {
    create: (key) => key.startsWith('index') && bench.stored('locks').forEach((lock) => rmSync(lock)),
  });
  await expect(prune(sleeper)).rejects.toMatchObject({ code: 'lock_lapsed' });
  expect(bench.stored('data')).toEqual(expect.arrayContaining(packs));
});

test.for([
  'a snapshot is damaged',
  'a needed pack has gone',
  'a blob to be moved is damaged',
  'there are no snapshots',
])('nothing is deleted when %s', async (trouble) => {
  const bench = await withForgottenWaste();
  if (trouble === 'a snapshot is damaged') flipBit(bench.stored('snapshots')[0], 20);
  else if (trouble === 'a needed pack has gone') rmSync(largestPack(bench));
  else if (trouble === 'a blob to be moved is damaged') flipBit(largestPack(bench), 100);
  else rmSync(join(bench.repo, 'snapshots'), { recursive: true });
  const before = bench.stored('');
  await expect(prune(bench.repository)).rejects.toMatchObject({ code: 'prune_stopped' });
  expect(bench.stored('')).toEqual(before);
});

test.for(['older', 'newer'])(
  'of two copies of a blob the good one stays, where the %s is bad',
  async (bad) => {
    const bench = await Workbench.with({ file: noise(SIZE) });
    await bench.backup();
    const older = largestPack(bench);
    const forge = new Forge(bench.repository);
    forge.blob('data', noise(SIZE));
    const [{ id }] = await forge.storePacks();
    flipBit(bad === 'older' ? older : join(bench.repo, 'data', id.slice(0, 2), id), 100);

    await prune(bench.repository);
    expect(await check(bench.repository, { readData: true })).toMatchObject({ ok: true, packs: 2 });
    await bench.expectRestoresSource();
  },
);

test('the old pack stays if its copy does not read back', async () => {
  const bench = await withForgottenWaste();
  const before = bench.stored('data');
  let spoiled = false;
  const rotting = withHooks(bench.repository, {
    create(key) {
      if (!key.startsWith('index') || spoiled) return;
      spoiled = true;
      flipBit(
        bench.stored('data').find((pack) => !before.includes(pack))!,
        100,
      );
    },
  });
  await prune(rotting);
  expect((await check(bench.repository, { readData: true })).ok).toBe(true);
  await bench.expectRestoresSource();
});

test.for(['data', 'index'])(
  'an object in %s that is still locked stays with all it needs, and the clean-up goes on',
  async (kind) => {
    const bench = await withForgottenWaste();
    const [stuck] = kind === 'data' ? [largestPack(bench)] : bench.stored('index');
    const { storage } = bench.repository;
    const remove = (key: string) =>
      stuck.endsWith(key) ? Promise.reject(storageErrors.object_locked(key)) : storage.remove(key);
    const locked = withHooks(bench.repository, {});
    const { locked: count } = await prune({ ...locked, storage: { ...locked.storage, remove } });

    expect(count).toBeGreaterThan(0);
    expect(bench.stored('index')).toHaveLength(kind === 'data' ? 1 : 2);
    await bench.restic('check', '--read-data');
    await prune(bench.repository);
    expect(occupied(bench)).toBeLessThan(1.05 * SIZE);
  },
);

test.for(['a flipped bit', 'a lost pack'])(
  'after %s, check, backup and prune leave a sound repository',
  async (damage) => {
    const bench = await Workbench.with({ a: noise(SIZE, 1), b: noise(SIZE, 2) });
    await bench.backup();
    if (damage === 'a flipped bit') flipBit(largestPack(bench), 100);
    else rmSync(largestPack(bench));
    expect(await bench.bkp(['check', '--read-data'])).toMatchObject({ code: 1 });

    await bench.backup();
    await bench.expectRestoresSource();
    await prune(bench.repository);
    await bench.restic('check', '--read-data');
    expect(await bench.json('check', '--read-data')).toMatchObject({ ok: true, snapshots: 2 });
    expect(bench.stored('unsound')).toEqual([]);
  },
);

test('many small packs and index files are merged', async () => {
  const bench = await Workbench.with();
  for (let run = 0; run < 12; run++) {
    bench.write({ [`file ${run}`]: noise(1000, run) });
    await bench.backup();
  }
  await prune(bench.repository);
  expect([bench.stored('data').length, bench.stored('index').length]).toEqual([2, 1]);
  await bench.restic('check', '--read-data');
});
