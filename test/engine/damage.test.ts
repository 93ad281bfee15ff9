import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../shared/check/check.js';
import { openRepository } from '../../shared/repository/repository.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { withHooks } from '../harness/faulty-storage.js';
import { noise, PASSWORD, Workbench } from '../harness/workbench.js';

const MIB = 1 << 20;

function flipBit(path: string, offset: number) {
  const bytes = readFileSync(path);
  bytes[offset < 0 ? bytes.length + offset : offset] ^= 1;
  chmodSync(path, 0o600);
  writeFileSync(path, bytes);
}

/** Two snapshots, of which only the second has `victim`, alone in its pack. */
async function withVictim(size = MIB / 2) {
  const bench = await Workbench.with({ bystander: 'unharmed', 'folder/inner': 'too' });
  await bench.backup();
  const earlier = bench.stored('data');
  bench.write({ victim: noise(size) });
  const { snapshot } = await bench.backup();
  const added = bench.stored('data').filter((pack) => !earlier.includes(pack));
  const [trees, data] = added.sort((a, b) => statSync(a).size - statSync(b).size);
  return { bench, snapshot, trees, data };
}

test.for(['gone', 'cut short'])(
  'a pack that is %s is named with the files it hits, and the next backup heals them',
  async (how) => {
    const { bench, snapshot, data } = await withVictim();
    chmodSync(data, 0o600);
    if (how === 'gone') rmSync(data);
    else truncateSync(data, 1000);

    const { code, stdout } = await bench.bkp(['check', '--json']);
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      ok: false,
      damaged: [{ id: snapshot, count: 1, paths: [bench.path('victim')] }],
    });

    expect((await bench.backup()).figures.bytesTransferred).toBe(MIB / 2);
    await bench.expectRestoresSource();
    expect((await check(bench.repository, { readData: true })).damaged).toEqual([]);
  },
);

test.for([MIB / 2, 9 * MIB])(
  'a flipped bit in a file of %i bytes is found by reading, and stops no other file',
  async (size) => {
    const { bench, snapshot, data } = await withVictim(size);
    flipBit(data, 5000);
    expect(await check(bench.repository, { readData: true })).toMatchObject({
      ok: false,
      damaged: [{ id: snapshot, paths: [bench.path('victim')] }],
    });

    const { restored, complete, errors } = await bench.restore();
    expect({ complete, errors }).toEqual({
      complete: false,
      errors: [expect.stringMatching(/victim: .*damaged/)],
    });
    expect(readdirSync(restored)).toEqual(['bystander', 'folder']);
    expect(await bench.bkp(['dump', 'latest', bench.path('victim')])).toMatchObject({ code: 1 });
  },
);

test('a flipped bit in a pack’s header is found, and costs no file', async () => {
  const { bench, data } = await withVictim();
  flipBit(data, -30);
  expect(await check(bench.repository, { readData: true })).toMatchObject({ ok: false, damaged: [] });
  await bench.expectRestoresSource();
});

test('a backup does not build on a tree that is damaged', async () => {
  const { bench, snapshot, trees } = await withVictim();
  flipBit(trees, 20);
  expect((await check(bench.repository)).damaged).toMatchObject([{ id: snapshot, paths: [bench.source] }]);

  await bench.backup();
  await bench.expectRestoresSource();
});

test('a lost or damaged index costs no file', async () => {
  const { bench } = await withVictim();
  const [first, second] = bench.stored('index');
  rmSync(first);
  flipBit(second, 20);
  await bench.expectRestoresSource();
  expect(await check(bench.repository)).toMatchObject({ ok: false, damaged: [] });
});

test('a damaged snapshot is reported, and an older one never passes for the latest', async () => {
  const { bench, snapshot } = await withVictim();
  flipBit(join(bench.repo, 'snapshots', snapshot), 20);
  await expect(bench.restore()).rejects.toMatchObject({ code: 'latest_unknown' });
  const { code, stdout } = await bench.bkp(['snapshots', '--json']);
  expect({ code, listed: JSON.parse(stdout).length }).toEqual({ code: 1, listed: 1 });
});

test('a pack on a bad sector fails its own files, but storage that is down fails the restore', async () => {
  const { bench, data } = await withVictim();
  const failing = (fails: (key: string) => boolean) =>
    withHooks(bench.repository, {
      read(key) {
        if (fails(key)) throw storageErrors.storage_unavailable('the disk', 'i/o error');
      },
    });

  const { errors, restored } = await bench.restore(
    {},
    failing((key) => data.endsWith(key)),
  );
  expect(errors).toEqual([expect.stringContaining('victim')]);
  expect(existsSync(join(restored, 'bystander'))).toBe(true);
  const down = failing((key) => key === 'config' || data.endsWith(key));
  await expect(bench.restore({}, down)).rejects.toMatchObject({ code: 'storage_unavailable' });
});

test('the cache is used, but never trusted over storage', async () => {
  const { bench, trees } = await withVictim();
  const cacheDir = join(bench.folder, 'cache');
  const reads: string[] = [];
  const { storage } = withHooks(bench.repository, { read: (key) => reads.push(key) });
  const cached = () => openRepository(storage, PASSWORD, { cacheDir });
  await bench.restore({}, await cached());
  reads.length = 0;
  await bench.restore({}, await cached());
  expect(reads.filter((key) => key.startsWith('index') || trees.endsWith(key))).toEqual([]);

  for (const entry of readdirSync(cacheDir, { recursive: true, withFileTypes: true })) {
    if (entry.isFile()) flipBit(join(entry.parentPath, entry.name), 20);
  }
  expect((await bench.restore({}, await cached())).complete).toBe(true);

  rmSync(trees);
  await bench.backup({}, await cached());
  await bench.expectRestoresSource();
});
