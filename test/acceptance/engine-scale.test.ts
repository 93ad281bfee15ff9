import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  closeSync,
  ftruncateSync,
  openSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { noise, Workbench } from '../harness/workbench.js';

const MIB = 1 << 20;
const GIB = 1024 * MIB;

function expectSameContent(a: string, b: string) {
  expect(String(execFileSync('diff', ['--recursive', '--brief', a, b]))).toBe('');
}

test('a folder of a million entries is saved, changed, saved again and restored', async () => {
  const bench = await Workbench.with();
  for (let number = 0; number < 1_000_000; number++)
    writeFileSync(bench.path(`message-${number}`), number % 10 ? '' : `${number}`);
  expect(await bench.json('backup', bench.source)).toMatchObject({ files: 1_000_000 });
  bench.write({ 'message-500001': 'changed' });
  expect(await bench.json('backup', bench.source)).toMatchObject({ files: 1_000_000, bytes_transferred: 7 });

  await bench.restic('check', '--read-data');
  const target = bench.newTarget();
  await bench.json('restore', 'latest', '--target', target);
  expectSameContent(bench.source, join(target, bench.source));
});

test('a file past 4 GiB, and a sparse one larger than memory, come back whole', async () => {
  const bench = await Workbench.with();
  for (let part = 0; part < 72; part++) appendFileSync(bench.path('dense'), noise(64 * MIB, part));
  const sparse = openSync(bench.path('sparse'), 'w');
  writeSync(sparse, 'far in', 33 * GIB + 1);
  ftruncateSync(sparse, 40 * GIB);
  closeSync(sparse);
  expect(await bench.json('backup', bench.source)).toMatchObject({ bytes_total: 44.5 * GIB });

  await bench.restic('check', '--read-data');
  const target = bench.newTarget();
  await bench.json('restore', 'latest', '--target', target);
  expectSameContent(bench.source, join(target, bench.source));
  expect(statSync(join(target, bench.path('sparse'))).blocks * 512).toBeLessThan(MIB);
});
