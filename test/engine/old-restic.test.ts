import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../shared/check/check.js';
import { sealDocument, storeDocument } from '../../shared/repository/documents.js';
import { readIndexFile } from '../../shared/repository/index-files.js';
import { Forge } from '../harness/forge.js';
import { noise, Workbench } from '../harness/workbench.js';

test('a pack whose entries are spread over several index files is still read by a check', async () => {
  const bench = await Workbench.with({ one: noise(5000, 1), two: noise(5000, 2) });
  await bench.backup();
  const [index] = bench.stored('index');
  const packs = await readIndexFile(bench.repository, basename(index));
  rmSync(index);
  for (const { id, blobs } of packs) {
    for (const { uncompressedLength, ...blob } of blobs) {
      const part = { id, blobs: [{ ...blob, uncompressed_length: uncompressedLength }] };
      await storeDocument(bench.repository, 'index', sealDocument(bench.repository, { packs: [part] }));
    }
  }
  expect(await check(bench.repository, { readData: true })).toMatchObject({ ok: true });

  const { id } = packs.find(({ blobs }) => blobs[0].type === 'data')!;
  const pack = bench.stored('data').find((path) => path.endsWith(id))!;
  chmodSync(pack, 0o600);
  writeFileSync(pack, readFileSync(pack).fill(0, 100, 200));
  expect(await check(bench.repository, { readData: true })).toMatchObject({
    ok: false,
    damaged: [{ count: 1 }],
  });
});

test('entries that hold nothing do not cost the folder that they are in', async () => {
  const bench = await Workbench.with();
  const forge = new Forge(bench.repository);
  await forge.storeSnapshot(
    forge.tree(
      { name: 'empty', type: 'file', mode: 0o644, content: null },
      { name: 'irregular', type: 'irregular', content: null },
      forge.file('precious', 'data'),
      { name: 'untyped', type: '', content: null },
    ),
  );
  const { errors, target } = await bench.restore();
  expect({ errors, names: readdirSync(target) }).toEqual({ errors: [], names: ['empty', 'precious'] });
});
