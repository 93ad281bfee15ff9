import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MIB } from '../../shared/sizes.js';
import type { Uplink } from '../../shared/storage/storage.js';
import { altered } from '../../shared/storage/views.js';
import { noise, Workbench } from '../harness/workbench.js';

test('a pack that the link turns down is cut into smaller ones, which restic accepts', async () => {
  const small = Array.from({ length: 100 }, (_, file) => [`small/${file}`, noise(30_000, file)]);
  const bench = await Workbench.with({ large: noise(6 * MIB), ...Object.fromEntries(small) });
  const { storage } = bench.repository;
  let offers = 0;
  const uplink = {
    packBytes: Infinity,
    async offer(...[key, pack, isDivisible]: Parameters<Uplink['offer']>) {
      uplink.packBytes = MIB;
      if ((isDivisible && pack.length > MIB) || ++offers % 3 === 0) return false;
      await storage.create(key, pack);
      return true;
    },
  };
  await bench.backup({}, { ...bench.repository, storage: altered(storage, { uplink }) });

  const sizes = bench.stored('data').map((path) => statSync(path).size);
  expect(Math.max(...sizes)).toBeLessThan(4.1 * MIB);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(6 * MIB + 3_100_000);
  expect(await bench.restic('check', '--read-data')).not.toContain('additional files');
  await bench.expectRestoresSource();
});

test('a pack of a size that storage shuns gets a filler, which restic accepts', async () => {
  const bench = await Workbench.with({ file: noise(1000) });
  const shunned: number[] = [];
  const storage = altered(bench.repository.storage, { shunsSize: (size) => shunned.push(size) > 0 });
  await bench.backup({}, { ...bench.repository, storage });

  const sizes = bench.stored('data').map((path) => statSync(path).size);
  const sorted = (list: number[]) => list.toSorted((a, b) => a - b);
  expect(sorted(sizes)).toEqual(sorted(shunned).map((size) => size + 130));
  expect(await bench.restic('check', '--read-data')).not.toContain('additional files');
  await bench.expectRestoresSource();
});
