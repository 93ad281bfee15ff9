import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { tarballOf } from '../../shared/browse/tarball.js';
import { check } from '../../shared/check/check.js';
import { ROOT } from '../../shared/filesystem/byte-path.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { withHooks } from '../harness/faulty-storage.js';
import { Forge } from '../harness/forge.js';
import { Workbench } from '../harness/workbench.js';

// In distant storage, time goes by the number of requests that wait for one another.

test('a download of a thousand small files takes a few requests', async () => {
  const { repository } = await Workbench.with();
  const forge = new Forge(repository);
  const names = Array.from({ length: 1000 }, (_, file) => `${file % 50}/${file}`);
  const tree = forge.treeOf(new Map(names.map((name) => [name, Buffer.from(`content of ${name}.`)])));
  await forge.storeSnapshot(tree);

  let reads = 0;
  const reader = await BlobReader.open(withHooks(repository, { read: () => reads++ }));
  const archive = await buffer(Readable.from(tarballOf(reader, ROOT, tree)));
  expect(names.filter((name) => !archive.includes(`content of ${name}.`))).toEqual([]);
  expect(reads).toBeLessThan(10);
});

test('the small indexes and packs of many snapshots are asked for together', async () => {
  const { repository } = await Workbench.with();
  for (let day = 0; day < 12; day++) {
    const forge = new Forge(repository);
    await forge.storeSnapshot(forge.tree(forge.file('diary', `Day ${day}`)));
  }

  const waiting: Record<string, number> = {};
  const most: Record<string, number> = {};
  async function read(key: string, range: unknown) {
    if (range) return;
    const [kind] = key.split('/');
    waiting[kind] = (waiting[kind] ?? 0) + 1;
    most[kind] = Math.max(most[kind] ?? 0, waiting[kind]);
    await nextTurn();
    waiting[kind]--;
  }
  expect(await check(withHooks(repository, { read }), { readData: true })).toMatchObject({ ok: true });
  expect(most).toEqual({ snapshots: 12, index: 12, data: 24 });
});
