import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PASSWORD, startMongod, succeed } from '../harness/database-servers.js';
import { backUp, benchOf, testLedger, testServer, type Counts, type Ledger } from './contract.js';

const COLLECTIONS = ['a_debits', 'm_filler', 'z_credits'];

function useMongod(kind: Parameters<typeof startMongod>[0]) {
  const server = {} as Awaited<ReturnType<typeof startMongod>>;
  beforeAll(async () => void Object.assign(server, await startMongod(kind)));
  afterAll(() => server.stop?.());

  const collection = (name: string) => server.client.db('shop').collection(name);
  const ledger: Ledger = {
    plugin: 'mongodb',
    config: () => server.config,
    async seed(rows) {
      await ledger.wipe();
      for (const name of COLLECTIONS) await server.client.db('shop').createCollection(name);
      await collection('m_filler').insertMany(
        Array.from({ length: rows }, (_, n) => ({ n, words: randomBytes(512).toString('hex') })),
      );
    },
    count: () => Promise.all(COLLECTIONS.map((name) => collection(name).countDocuments())) as Promise<Counts>,
    wipe: () => server.client.db('shop').dropDatabase(),
    loadByHand: (folder) =>
      succeed(
        [
          server.config.restore_program,
          `--host=127.0.0.1:${server.config.port}`,
          '--username=backup',
          '--oplogReplay',
          `--archive=${join(folder, 'dump.archive')}`,
        ],
        { input: `${PASSWORD}\n` },
      ),
    write() {
      let isStopped = false;
      const writing = server.client.withSession(async (session) => {
        while (!isStopped) {
          await session.withTransaction(async () => {
            for (const name of ['a_debits', 'z_credits']) await collection(name).insertOne({}, { session });
          });
        }
      });
      return () => ((isStopped = true), writing);
    },
    deleteFirstFiller: () => collection('m_filler').deleteOne({ n: 0 }),
  };
  return { server, ledger, collection };
}

describe('a replica set', () => {
  const { server, ledger, collection } = useMongod('replica set');
  testLedger(ledger, {
    setting: 'dump_program',
    install: /not-installed.*Install the MongoDB Database Tools/,
  });
  testServer(ledger, () => server.certificate);

  test('a restore brings back indexes, views and missing users, and leaves no newer collection', async () => {
    await ledger.seed(2);
    const [shop, admin] = [server.client.db('shop'), server.client.db('admin')];
    await collection('m_filler').createIndex({ n: 1 }, { unique: true });
    await shop.createCollection('first', { viewOn: 'm_filler', pipeline: [{ $limit: 1 }] });
    await shop.command({ collMod: 'm_filler', validator: { n: { $gt: 5 } } });
    await admin.command({ createUser: 'clerk', pwd: 'of-the-clerk', roles: [{ role: 'read', db: 'shop' }] });
    const bench = await benchOf(ledger);
    const { snapshot } = await bench.backUp();
    await admin.command({ dropUser: 'clerk' });
    await collection('newer').insertOne({});

    const uninstalled = await benchOf(ledger, { restore_program: 'not-installed' });
    await expect(uninstalled.restoreLive((await uninstalled.backUp()).snapshot, true)).rejects.toThrow(
      'Install',
    );
    expect(await collection('newer').countDocuments()).toBe(1);

    await bench.restoreLive(snapshot, true);
    expect(await ledger.count()).toEqual([0, 2, 0]);
    expect(await collection('m_filler').indexExists('n_1')).toBe(true);
    expect(await collection('first').countDocuments()).toBe(1);
    expect(await collection('newer').countDocuments()).toBe(0);
    // Back, and refused as a user who would see only some of the databases.
    await expect(backUp(ledger, { user: 'clerk', password: 'of-the-clerk' })).rejects.toThrow(
      /insufficient permissions/i,
    );
    await admin.command({ grantRolesToUser: 'clerk', roles: ['backup'] });
    await backUp(ledger, { user: 'clerk', password: 'of-the-clerk' });
  });
});

describe('a server without an oplog', () => {
  const { ledger } = useMongod('standalone');

  test('it is dumped only where the source accepts that writes can tear the dump', async () => {
    await ledger.seed(20);
    await expect(backUp(ledger)).rejects.toThrow('has no oplog');
    await expect(backUp(ledger, { database: 'shop' })).rejects.toThrow('needs allow_inconsistent');
    await expect(backUp(ledger, { database: '--gzip', allow_inconsistent: true })).rejects.toThrow(
      'no database "--gzip"',
    );

    const bench = await benchOf(ledger, { database: 'shop', allow_inconsistent: true });
    const { snapshot } = await bench.backUp();
    await ledger.wipe();
    await bench.restoreLive(snapshot, false);
    expect(await ledger.count()).toEqual([0, 20, 0]);
  });
});
