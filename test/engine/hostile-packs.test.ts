import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CompressStream } from 'zstd-napi';
import { buffer } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { verifyCommit } from '../../shared/backup/verify-commit.js';
import { contentLength, readContent } from '../../shared/browse/content.js';
import { walkTree } from '../../shared/browse/walk.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { readDocument } from '../../shared/repository/documents.js';
import { writeIndex } from '../../shared/repository/index-files.js';
import { idOf, keyOf, MAX_DEPTH, MAX_TREE_BYTES } from '../../shared/repository/layout.js';
import { MAX_COPIES } from '../../shared/repository/pack-claims.js';
import { openRepository } from '../../shared/repository/repository.js';
import { listSnapshots } from '../../shared/repository/snapshots.js';
import { without } from '../../shared/repository/unsound.js';
import { compress } from '../../shared/repository/zstd.js';
import { restore } from '../../shared/restore/restore.js';
import { MIB } from '../../shared/sizes.js';
import { altered } from '../../shared/storage/views.js';
import { Forge, MEMORY_PASSWORD, memoryRepository, storeForgedPack } from '../harness/forge.js';
import { scratchFolder } from '../harness/scratch.js';

const ID = 'ab'.repeat(32);
const dir = (name: string, subtree: string) => ({ name, type: 'dir', subtree });

function nested(forge: Forge, tree: string, levels: number, names: string[]) {
  for (let level = 0; level < levels; level++) tree = forge.tree(...names.map((name) => dir(name, tree)));
  return tree;
}

async function commitOf(makeTree: (forge: Forge) => string) {
  const repository = await memoryRepository();
  const forge = new Forge(repository);
  const tree = makeTree(forge);
  await forge.storePacks();
  return verifyCommit(repository, { tree });
}

test.for<[string, (forge: Forge) => string]>([
  ['16384 folders deep', (forge) => nested(forge, forge.tree(), MAX_DEPTH + 1, ['a'])],
  ['a name may take', (forge) => forge.tree(forge.file('n'.repeat(4097), 'x'))],
  ['a path may take', (forge) => nested(forge, forge.tree(), 1100, ['n'.repeat(4000)])],
  [
    '1 PiB',
    (forge) => {
      const content = Array<string>(1000).fill(forge.blob('data', Buffer.alloc(MIB)));
      return nested(forge, forge.tree(forge.file('a', '', { content })), 21, ['a', 'b']);
    },
  ],
])('a snapshot is refused past its limit: %s', async ([limit, makeTree]) => {
  await expect(commitOf(makeTree)).rejects.toMatchObject({
    code: 'snapshot_too_large',
    message: expect.stringContaining(limit),
  });
});

test('a change under a hundred million repeated folders is counted without visiting them', async () => {
  const repository = await memoryRepository();
  const forge = new Forge(repository);
  const [previousTree, tree] = ['old', 'newer'].map((text) =>
    nested(forge, forge.tree(forge.file('a', text)), 25, ['a', 'b']),
  );
  await forge.storePacks();
  const { figures } = await verifyCommit(repository, { tree: tree!, previousTree });
  expect(figures).toMatchObject({ files: 2 ** 25, bytesTransferred: 5 * 2 ** 25 });
});

test('a huge entry is read if it is a list of blobs, and refused unparsed if it is a heap of values', async () => {
  const content = (forge: Forge) => Array<string>(20_000).fill(forge.blob('data', 'four'));
  const { figures } = await commitOf((forge) =>
    forge.tree(forge.file('a', 'x'), forge.file('ü', '', { content: content(forge) }), forge.file('ÿ', 'x')),
  );
  expect(figures).toMatchObject({ files: 3, bytesTotal: 80_002 });
  const heap = Array<object>(400_000).fill({});
  await expect(commitOf((forge) => forge.tree(forge.file('a', 'x', { heap })))).rejects.toMatchObject({
    code: 'snapshot_data_missing',
  });
});

test.for<[string, Buffer, number]>([
  ['holds itself', Buffer.from(`${JSON.stringify({ nodes: [dir('a', ID)] })}\n`), 0],
  ['inflates past its stated length', compress(Buffer.alloc(8 * MIB)), 100],
  ['states a length that no tree has', compress(Buffer.alloc(100)), MAX_TREE_BYTES + 1],
])('a tree that %s is refused', async ([, stored, uncompressedLength]) => {
  const repository = await memoryRepository();
  await storeForgedPack(repository, [{ id: ID, type: 'tree', stored, uncompressedLength }]);
  await expect(verifyCommit(repository, { tree: ID })).rejects.toMatchObject({
    code: 'snapshot_data_missing',
  });
});

test('a pack that gives an old blob another length, or countless copies, never joins the index', async () => {
  const repository = await memoryRepository();
  const forge = new Forge(repository);
  const tree = forge.tree(forge.file('a', 'precious'));
  await forge.storeSnapshot(tree);
  const id = idOf(Buffer.from('precious'));
  const liars = [
    await storeForgedPack(repository, [{ id, stored: Buffer.from('short') }]),
    await storeForgedPack(repository, Array(MAX_COPIES).fill({ id, stored: Buffer.from('spoiled!') })),
  ];
  const plausible = await storeForgedPack(repository, [{ id, stored: Buffer.from('spoiled!') }]);

  const { packs, reader } = await verifyCommit(repository, { tree });
  expect(packs.map((pack) => pack.id)).toEqual([plausible]);
  expect(reader.inventory.strays.sort()).toEqual(liars.sort());
  const restoring = await BlobReader.open(repository);
  const { node } = (await walkTree(restoring, tree).next()).value!;
  expect(String(await buffer(readContent(restoring, node.content)))).toBe('precious');
});

test('a false length that was indexed while the true copy was condemned spoils no restore', async () => {
  const repository = await memoryRepository();
  const forge = new Forge(repository);
  const content = ['precious', ' data'].map((text) => forge.blob('data', text));
  await forge.storeSnapshot(forge.tree({ name: 'a', type: 'file', mode: 0o644, size: 13, content }));
  const honest = [...repository.storage.objects.keys()].filter((key) => /^(data|index)\//.test(key));

  await storeForgedPack(repository, [{ id: content[0]!, stored: Buffer.from('short') }]);
  const tree = forge.tree();
  await forge.storePacks();
  const { packs } = await verifyCommit(without(repository, new Set(honest)), { tree });
  expect(packs).toHaveLength(2);
  await writeIndex(repository, packs);
  // Index files are taken in as they arrive, so the false one comes first when the true one is slow.
  const storage = altered(repository.storage, {
    async read(key, range) {
      if (honest.includes(key)) await setImmediate();
      return repository.storage.read(key, range);
    },
  });
  const reader = await BlobReader.open({ ...repository, storage });
  expect(reader.claimedLength(content[0]!)).toBe(5);
  expect(await contentLength(reader, content)).toBe(13);
  expect(String(await buffer(readContent(reader, content)))).toBe('precious data');

  const target = scratchFolder();
  await restore({ ...repository, storage }, (await listSnapshots(repository))[0]!, { target });
  expect(readFileSync(join(target, 'a'), 'utf8')).toBe('precious data');
});

test('a document is not inflated past its limit, whether or not it states its length', async () => {
  const repository = await memoryRepository();
  async function read(compressed: Buffer) {
    const sealed = repository.cipher.encrypt(Buffer.concat([Buffer.of(2), compressed]));
    await repository.storage.create(keyOf('locks', idOf(sealed)), sealed);
    return readDocument(repository, 'locks', idOf(sealed), (json) => json);
  }
  const streamed = (plain: Buffer) => buffer(new CompressStream().end(plain));
  const padded = (length: number) => Buffer.from('[1]'.padEnd(length));
  for (const squeeze of [compress, streamed]) {
    expect(await read(await squeeze(padded(MIB)))).toEqual([1]);
    await expect(read(await squeeze(padded(MIB + 1)))).rejects.toThrow('inflates to more than');
    await expect(read((await squeeze(padded(MIB))).subarray(0, -4))).rejects.toMatchObject({
      code: 'data_damaged',
    });
  }
});

test('a key file that would take days to try is passed over, and hides no other', async () => {
  const { storage, id } = await memoryRepository();
  const [good] = [...storage.objects.keys()].filter((key) => key.startsWith('keys/'));
  const file = await storage.read(good!);
  const slow = Buffer.from(JSON.stringify({ ...JSON.parse(String(file)), N: 2 ** 20, r: 8, p: 100_000 }));
  await storage.remove(good!);
  await storage.create(keyOf('keys', idOf(slow)), slow);
  await expect(openRepository(storage, MEMORY_PASSWORD)).rejects.toThrow('cost is impossible');
  await storage.create(good!, file);
  expect((await openRepository(storage, MEMORY_PASSWORD)).id).toBe(id);
});
