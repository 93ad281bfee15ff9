import { rmSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { archive } from '../../shared/backup/archive.js';
import { verifyCommit } from '../../shared/backup/verify-commit.js';
import { idOf, keyOf } from '../../shared/repository/layout.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { Forge } from '../harness/forge.js';
import { noise, Workbench } from '../harness/workbench.js';

const NEVER_STORED = 'ab'.repeat(32);

test('a commit works out the same figures as the run, from storage alone', async () => {
  const bench = await Workbench.with({
    same: 'same',
    edited: 'old',
    touched: 'same',
    'was folder/x': 'x',
    'was file': 'y',
  });
  await bench.backup();
  const parent = await findSnapshot(bench.repository, 'latest');
  for (const name of ['was folder', 'was file']) rmSync(bench.path(name), { recursive: true });
  bench.write({
    edited: 'newer',
    touched: 'same',
    'new/deep/file': noise(3 << 20),
    'was folder': 'z',
    'was file/x': 'x',
  });

  const run = await archive(bench.repository, { paths: [bench.source], parent });
  const commit = await verifyCommit(bench.repository, { tree: run.tree, previousTree: parent.tree });
  expect(commit.figures).toEqual(run.figures);
  expect(commit.figures.bytesTransferred).toBe((3 << 20) + 11);
  expect(commit.packs).toHaveLength(2);
});

test('a commit is refused when a pack that it needs has gone, even under a folder that did not change', async () => {
  const bench = await Workbench.with({ 'folder/file': noise(100_000) });
  const { tree } = await bench.backup();
  rmSync(bench.stored('data').find((pack) => statSync(pack).size > 100_000)!);
  await expect(verifyCommit(bench.repository, { tree, previousTree: tree })).rejects.toMatchObject({
    code: 'snapshot_data_missing',
    message: expect.stringContaining(bench.path('folder/file')),
  });
});

test.for<[string, (forge: Forge) => string]>([
  ['a tree that is not stored', () => NEVER_STORED],
  [
    'a file whose data is not stored',
    (forge) => forge.tree(forge.file('a', 'x', { content: [NEVER_STORED] })),
  ],
  ['a file whose data is a tree', (forge) => forge.tree(forge.file('a', 'x', { content: [forge.tree()] }))],
  ['a file with no list of blobs', (forge) => forge.tree(forge.file('a', 'x', { content: null }))],
  [
    'a folder whose tree is not stored',
    (forge) => forge.tree({ name: 'a', type: 'dir', subtree: NEVER_STORED }),
  ],
  ['a name that escapes', (forge) => forge.tree(forge.file('../a', 'x'))],
  ['a name twice', (forge) => forge.tree(forge.file('a', 'x'), forge.file('a', 'y'))],
  ['an unknown kind of entry', (forge) => forge.tree({ name: 'a', type: 'constructor' })],
  ['a time that is none', (forge) => forge.tree(forge.file('a', 'x', { mtime: '2020-13-45T00:00:00Z' }))],
  ['a number in quotes', (forge) => forge.tree(forge.file('a', 'x', { uid: '0' }))],
  ['a tree that is not JSON', (forge) => forge.blob('tree', '{"nodes":[oops]}\n')],
])('a commit is refused for %s', async ([, makeTree]) => {
  const { repository } = await Workbench.with();
  const forge = new Forge(repository);
  const tree = makeTree(forge);
  await forge.storePacks();
  await expect(verifyCommit(repository, { tree })).rejects.toMatchObject({ code: 'snapshot_data_missing' });
});

test('a few trees that describe trillions of files are refused', async () => {
  const { repository } = await Workbench.with();
  const forge = new Forge(repository);
  let tree = forge.tree(forge.file('a', 'x'));
  for (let level = 0; level < 45; level++)
    tree = forge.tree(...['a', 'b'].map((name) => ({ name, type: 'dir', subtree: tree })));
  await forge.storePacks();
  await expect(verifyCommit(repository, { tree })).rejects.toMatchObject({ code: 'snapshot_too_large' });
});

test('sizes come from the data, and a pack of junk is not indexed', async () => {
  const { repository } = await Workbench.with();
  const forge = new Forge(repository);
  const tree = forge.tree(forge.file('a', 'four', { size: 10 ** 15 }));
  const packs = await forge.storePacks();
  await repository.storage.create(keyOf('data', idOf(noise(500))), noise(500));

  const commit = await verifyCommit(repository, { tree });
  expect(commit.figures).toMatchObject({ files: 1, bytesTotal: 4 });
  expect(commit.packs.map(({ id }) => id).sort()).toEqual(packs.map(({ id }) => id).sort());
});
