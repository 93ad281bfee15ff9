import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { list } from '../../coordinator/browsing/queries.js';
import { entryJson } from '../../shared/browse/json.js';
import { fromBytes, isEntryName, ROOT } from '../../shared/filesystem/byte-path.js';
import { formatTimestamp, inUtc, isTimestamp, parseTimestamp } from '../../shared/filesystem/timestamp.js';
import type { BlobType } from '../../shared/repository/blob.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import type { DocumentKind } from '../../shared/repository/documents.js';
import { readIndexFile, writeIndex } from '../../shared/repository/index-files.js';
import { recallIndex, rememberIndex } from '../../shared/repository/index-memo.js';
import { parseLargeSlice } from '../../shared/repository/large-slice.js';
import { CONFIG_KEY, idOf, keyOf } from '../../shared/repository/layout.js';
import { Memos } from '../../shared/repository/memos.js';
import { encodeNode } from '../../shared/repository/node-json.js';
import { blobsIn, encodeHeader, packSize, readPack, sealHeader } from '../../shared/repository/pack.js';
import { quoteName, unquoteName } from '../../shared/repository/quoted-name.js';
import { openRepository } from '../../shared/repository/repository.js';
import { readSnapshot, sealSnapshot, storeSnapshot } from '../../shared/repository/snapshots.js';
import { joinTree, nodesIn, sliceTree } from '../../shared/repository/tree.js';
import { compress } from '../../shared/repository/zstd.js';
import { Forge, MEMORY_PASSWORD, memoryRepository } from '../harness/forge.js';
import { mutatedBytes, mutatedJson, mutatedText } from '../harness/mutations.js';
import { scratchFolder } from '../harness/scratch.js';
import type { Fuzzer } from './fuzzer.js';

const ID = 'ab'.repeat(32);
const TIME = '2027-01-02T03:04:05.000000006+05:45';
const id = fc.nat().map((seed) => idOf(Buffer.from(String(seed))));
const blobs = fc.array(
  fc.record({
    id,
    type: fc.constantFrom<BlobType>('data', 'tree'),
    length: fc.integer({ min: 32, max: 200 }),
    uncompressedLength: fc.constantFrom(0, 1, 4000),
  }),
  { minLength: 1, maxLength: 4 },
);
const packs = blobs.map((listed) => ({ id: ID, size: packSize(listed), header: encodeHeader(listed) }));

const TREE = {
  nodes: [
    {
      name: 'a\\x80\\u00e9',
      type: 'file',
      mode: 420,
      mtime: TIME,
      uid: 1,
      size: 3,
      inode: 7,
      links: 2,
      content: [ID, ID],
    },
    {
      name: 'b',
      type: 'dir',
      subtree: ID,
      user: 'u',
      extended_attributes: [{ name: 'user.a', value: 'AA==' }],
    },
    { name: 'c', type: 'symlink', linktarget: '../x', linktarget_raw: 'gA==', content: null },
    { name: 'd', type: 'chardev', device: 259, device_id: 3 },
  ],
};

export function fuzzRepositoryFormats({ survives, holds }: Fuzzer) {
  async function documents<Value>(
    kind: DocumentKind,
    read: (...of: Parameters<typeof readSnapshot>) => Promise<Value>,
  ) {
    const repository = await memoryRepository();
    return (plain: string | Buffer) => {
      const bytes = repository.cipher.encrypt(Buffer.from(plain));
      repository.storage.objects.clear();
      repository.storage.objects.set(keyOf(kind, idOf(bytes)), { bytes, lockedUntil: 0 });
      return read(repository, idOf(bytes));
    };
  }

  test('a pack’s header and tail', async () => {
    const { cipher } = await memoryRepository();
    const packOf = (header: Buffer, size: number) => {
      const tail = sealHeader(cipher, header);
      return Buffer.concat([Buffer.alloc(Math.max(size - tail.length, 0)), tail]);
    };
    const read = async (bytes: Buffer) => {
      const pack = await readPack(cipher, ID, bytes.length, ({ offset, length }) =>
        Promise.resolve(bytes.subarray(offset, offset + length)),
      );
      const found = blobsIn(pack);
      expect([encodeHeader(found), packSize(found)]).toEqual([pack.header, bytes.length]);
    };
    await holds(packs, ({ header, size }) => read(packOf(header, size)));
    const lying = packs.chain(({ header, size }) =>
      mutatedBytes(fc.constant(header)).map((lie) => packOf(lie, size)),
    );
    await survives(lying, read);
    await survives(mutatedBytes(packs.map(({ header, size }) => packOf(header, size))), read);
  });

  test('an index', async () => {
    const repository = await memoryRepository();
    await holds(packs, async (pack) => {
      const [file] = await writeIndex(repository, [pack]);
      expect(await readIndexFile(repository, file!.key.slice(-64))).toEqual([
        { id: ID, blobs: blobsIn(pack) },
      ]);
    });
    const read = await documents('index', readIndexFile);
    const blob = { id: ID, type: 'data', offset: 0, length: 40, uncompressed_length: 9 };
    const index = { packs: [{ id: ID, blobs: [blob] }] };
    await survives(mutatedJson(fc.constant(index)), async (json) => {
      for (const { blobs: found } of await read(json)) {
        expect(encodeHeader(found).length).toBeLessThanOrEqual(41 * found.length);
        for (const { offset, length } of found)
          expect([offset >>> 0, length >>> 0]).toEqual([offset, length]);
      }
    });
    const compressed = mutatedBytes(fc.constant(compress(Buffer.from(JSON.stringify(index)))));
    await survives(compressed, (bytes) => read(Buffer.concat([Buffer.of(2), bytes])));
  });

  test('a tree', async () => {
    const read = (tree: Buffer) => [...nodesIn(sliceTree(tree))];
    await survives(mutatedJson(fc.constant(TREE)), (json) => {
      const nodes = read(Buffer.from(`${json}\n`));
      for (const { name, mtime, inode, device } of nodes) {
        expect([isEntryName(name), inode < 2n ** 64n, device < 2n ** 64n]).toEqual([true, true, true]);
        expect(parseTimestamp(mtime).seconds).not.toBeNaN();
      }
      const again = read(joinTree(nodes.map((node) => Buffer.from(encodeNode(node)))));
      expect(again.map((node) => entryJson(node.name, node))).toEqual(
        nodes.map((node) => entryJson(node.name, node)),
      );
    });
  });

  test('a large slice reads as JSON.parse would read it', async () => {
    const parse = (bytes: Buffer) => JSON.parse(`[${bytes.toString()}]`) as Record<string, unknown>[];
    const outcomeOf = (read: () => Record<string, unknown>[]) => {
      try {
        return read().map(({ name, content }) => ({ name, content }));
      } catch {
        return 'refused';
      }
    };
    await holds(mutatedText(fc.constant(JSON.stringify(TREE.nodes).slice(1, -1))), (json) => {
      const bytes = Buffer.from(json);
      expect(outcomeOf(() => parseLargeSlice(bytes, parse))).toEqual(outcomeOf(() => parse(bytes)));
    });
  });

  test('a quoted name', async () => {
    const name = fc
      .oneof(fc.uint8Array(), fc.string({ unit: 'binary' }))
      .map((raw) => fromBytes(Buffer.from(raw)));
    await holds(name, (bytes) => expect(unquoteName(JSON.parse(quoteName(bytes)))).toBe(bytes));
    await survives(mutatedText(fc.constant('a\\x80\\101\\u00e9\\U0001f600\\n')), (quoted) => {
      const [node] = nodesIn(
        sliceTree(joinTree([Buffer.from(JSON.stringify({ name: quoted, type: 'fifo' }))])),
      );
      expect(isEntryName(node!.name)).toBe(true);
    });
  });

  test('a timestamp', async () => {
    const exact = fc.record({
      seconds: fc.integer({ min: -6e10, max: 2e11 }),
      nanoseconds: fc.nat(999_999_999),
    });
    await holds(exact, (time) =>
      expect(parseTimestamp(formatTimestamp(time.seconds, time.nanoseconds))).toEqual(time),
    );
    await survives(
      mutatedText(fc.constantFrom(TIME, '0000-02-31T00:00:00Z')),
      (mtime) => {
        const [node] = nodesIn(
          sliceTree(joinTree([Buffer.from(JSON.stringify({ name: 'a', type: 'fifo', mtime }))])),
        );
        expect([isTimestamp(node!.mtime), inUtc(node!.mtime)]).toEqual([true, node!.mtime]);
      },
      3,
    );
  });

  test('a snapshot', async () => {
    const repository = await memoryRepository();
    const time = fc.date({ min: new Date(0), max: new Date(1e14), noInvalidDate: true });
    const text = fc.string({ unit: 'binary' });
    const fields = fc.record({
      time,
      tree: id,
      paths: fc.array(text),
      hostname: text,
      source: text,
      complete: fc.boolean(),
    });
    await holds(fields, async (snapshot) => {
      const figures = { files: 1, bytesTotal: 2, bytesTransferred: 0, bytesStored: 0 };
      const sealed = sealSnapshot(repository, { ...snapshot, figures });
      await storeSnapshot(repository, sealed);
      expect(await readSnapshot(repository, sealed.id)).toMatchObject({ ...snapshot, totals: { files: 1 } });
    });
    const read = await documents('snapshots', readSnapshot);
    const summary = { total_files_processed: 1, total_bytes_processed: 2 };
    const stored = { time: TIME, tree: ID, parent: ID, paths: ['/a'], hostname: 'h', tags: ['t'], summary };
    await survives(mutatedJson(fc.constant(stored)), async (json) => {
      const { paths, tags, hostname, totals } = await read(json);
      for (const each of [hostname, ...paths, ...tags]) expect(each).toBeTypeOf('string');
      for (const each of Object.values(totals ?? {})) expect(Number.isSafeInteger(each)).toBe(true);
    });
  });

  test('a key file and the config', async () => {
    const { storage, cipher, key } = await memoryRepository();
    const whole = new Map(storage.objects);
    const keyFile = [...whole.keys()].find((name) => name.startsWith('keys/'))!;
    async function openWith(removed: string, added: string, bytes: Buffer) {
      storage.objects.clear();
      for (const [name, object] of whole) if (name !== removed) storage.objects.set(name, object);
      await storage.create(added, bytes);
      expect((await openRepository(storage, MEMORY_PASSWORD)).key).toEqual(key);
    }
    // Of fixed length, so that a seed puts its faults in the same places on any machine.
    const file = { ...JSON.parse(String(whole.get(keyFile)!.bytes)), created: TIME, hostname: 'h' };
    await survives(mutatedJson(fc.constant(file)), (json) =>
      openWith(keyFile, keyOf('keys', idOf(Buffer.from(json))), Buffer.from(json)),
    );
    await survives(mutatedJson(fc.constant({ version: 2, id: ID, chunker_polynomial: '3' })), (json) =>
      openWith(CONFIG_KEY, CONFIG_KEY, cipher.encrypt(Buffer.from(json))),
    );
  });

  test('a memo is whole, or absent', async () => {
    const folder = scratchFolder();
    const bare = await memoryRepository();
    const repository = { ...bare, memos: new Memos(folder, bare.cipher) };
    const [pack] = fc.sample(packs, { seed: 1, numRuns: 1 });
    await rememberIndex(repository, ID, [pack!]);
    expect(await recallIndex(repository, ID)).toEqual([pack]);
    const path = join(folder, 'memos/indexes', readdirSync(join(folder, 'memos/indexes'))[0]!);
    await survives(
      mutatedBytes(fc.constant(readFileSync(path))),
      async (bytes) => {
        writeFileSync(path, bytes);
        expect([undefined, [pack]]).toContainEqual(await recallIndex(repository, ID));
      },
      0.25,
    );
  });

  test('a cursor in a folder', async () => {
    const repository = await memoryRepository();
    const forge = new Forge(repository);
    const tree = forge.tree(...['a', 'b', 'c'].map((name) => forge.folder(name, forge.file('x', name))));
    await forge.storePacks();
    const reader = await BlobReader.open(repository);
    const cursors = mutatedBytes(fc.constant(Buffer.from('a/x'))).map((bytes) => bytes.toString('base64url'));
    await survives(fc.oneof(cursors, mutatedText(cursors)), async (cursor) => {
      const paths = (await list(reader, { tree, path: ROOT, cursor, limit: 9 })).items.map(
        ({ path }) => path,
      );
      expect(paths).toEqual(['/a', '/b', '/c'].slice(3 - paths.length));
    });
  });
}
