import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { identifier } from '../../plugins/builtin/mysql/client.js';
import { databaseTool, startMysql } from '../harness/database-servers.js';
import {
  backUp,
  benchOf,
  COUNT_SQL,
  countsIn,
  cutAt,
  ENTRY_SQL,
  expectWholeUnderWrites,
  repeat,
  testLedger,
  testServer,
  type Ledger,
} from '../databases/contract.js';

describe.each(['MySQL', 'MariaDB'] as const)('%s', (flavour) => {
  let server: Awaited<ReturnType<typeof startMysql>>;
  beforeAll(async () => void (server = await startMysql(flavour)));
  afterAll(() => server?.stop());

  const ledger: Ledger = {
    plugin: 'mysql',
    config: () => ({ ...server.config, databases: ['shop'] }),
    seed: (rows) =>
      server.sql(`DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; USE shop;
        CREATE TABLE a_debits (n int); CREATE TABLE z_credits (n int); CREATE TABLE m_filler (n int PRIMARY KEY, words text);
        INSERT INTO m_filler WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 199)
        SELECT a.n * 200 + b.n, hex(random_bytes(512)) FROM s a, s b WHERE a.n * 200 + b.n < ${rows};`),
    count: async () => countsIn(await server.sql(`USE shop; ${COUNT_SQL}`)),
    wipe: () => server.sql('DROP DATABASE IF EXISTS shop'),
    loadByHand: (folder) => server.sql(readFileSync(join(folder, 'databases.sql'), 'utf8')),
    write: () => repeat([...server.client, 'shop'], ENTRY_SQL),
    deleteFirstFiller: () => server.sql('DELETE FROM shop.m_filler WHERE n = 0'),
  };

  testLedger(ledger, { setting: 'dump_program', install: /not-installed.*Install .*mariadb-client/ });
  testServer(ledger, () => server.certificate);

  test.each([[['shop']], [['shop', 'other']]])(
    'tables without transactions are held still in %j',
    async (databases) => {
      await ledger.seed(3000);
      await server.sql(`CREATE DATABASE IF NOT EXISTS other; USE shop;
      ALTER TABLE a_debits ENGINE = MyISAM; ALTER TABLE z_credits ENGINE = MyISAM;
      CREATE TRIGGER credit AFTER INSERT ON a_debits FOR EACH ROW INSERT INTO z_credits VALUES (1)`);
      await expect(backUp(ledger, { non_transactional_tables: 'fail' })).rejects.toThrow('shop.a_debits');
      await expectWholeUnderWrites({
        ...ledger,
        config: () => ({ ...server.config, databases }),
        write: () => repeat([...server.client, 'shop'], 'INSERT INTO a_debits VALUES (1);\n'),
      });
    },
  );

  test('all databases come back with their names, bytes, views, routines, triggers and events', async () => {
    const name = '--no-data `x`;ü';
    await ledger.seed(1);
    await server.sql(`CREATE DATABASE ${identifier(name)};\nUSE ${identifier(name)};
      CREATE TABLE t (bytes blob, words text CHARACTER SET utf8mb4, size int AS (length(bytes)));
      INSERT INTO t (bytes, words) VALUES (0x00ff0d0a5c27, '🙂');
      CREATE VIEW v AS SELECT hex(bytes), words, size FROM t;
      CREATE FUNCTION f() RETURNS int DETERMINISTIC RETURN 7;
      CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.words = 'changed';
      CREATE EVENT e ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM t`);
    const bench = await benchOf(ledger, { databases: undefined });
    const { snapshot } = await bench.backUp();
    await server.sql(`DROP DATABASE ${identifier(name)}; CREATE TABLE shop.newer (n int)`);

    await bench.restoreLive(snapshot, true);
    const found = await server.sql(`USE ${identifier(name)};
      SELECT *, f() FROM v; SHOW TABLES FROM shop LIKE 'newer';
      SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = database();
      SELECT event_name FROM information_schema.events`);
    expect(found).toBe('00FF0D0A5C27\t🙂\t6\t7\ng\ne');
  });

  test('the saved accounts load, with their passwords and roles', async () => {
    await ledger.seed(1);
    await server.sql(`CREATE ROLE readers; GRANT SELECT, SHOW VIEW, TRIGGER, EVENT, EXECUTE ON shop.* TO readers;
      CREATE USER clerk IDENTIFIED BY 'of-the-clerk'; GRANT readers TO clerk;
      SET DEFAULT ROLE readers ${flavour === 'MySQL' ? 'TO' : 'FOR'} clerk`);
    const bench = await benchOf(ledger);
    const folder = await bench.restoreToFiles((await bench.backUp()).snapshot);
    await server.sql('DROP USER clerk; DROP ROLE readers');
    await server.sql(readFileSync(join(folder, 'accounts.sql'), 'utf8'));

    const login = { user: 'clerk', password: 'of-the-clerk' };
    await expect(backUp(ledger, login)).rejects.toThrow('set accounts to false');
    const clerk = await benchOf(ledger, { ...login, accounts: false });
    const { snapshot } = await clerk.backUp();
    await expect(clerk.restoreLive(snapshot, true)).rejects.toThrow('lacks DROP');
  });

  test('a user from whom the server would hide triggers or databases fails the backup', async () => {
    await ledger.seed(1);
    await server.sql(
      `CREATE USER blind IDENTIFIED BY 'sees-little'; GRANT SELECT, SHOW VIEW, EVENT ON shop.* TO blind`,
    );
    const blind = { user: 'blind', password: 'sees-little' };
    await expect(backUp(ledger, blind)).rejects.toThrow('lacks TRIGGER, EXECUTE on "shop"');
    await expect(backUp(ledger, { ...blind, databases: undefined })).rejects.toThrow('on *.*');
  });

  test('a damaged snapshot drops nothing, and a load that fails says what it leaves', async () => {
    await ledger.seed(20);
    const bench = await benchOf(ledger);
    const { snapshot } = await bench.backUp();
    await expect(bench.restoreLive(snapshot, true, cutAt('databases.sql', 1))).rejects.toThrow('cut off');
    expect(await ledger.count()).toEqual([0, 20, 0]);
    await expect(bench.restoreLive(snapshot, true, cutAt('databases.sql', 2))).rejects.toThrow(
      'partly restored',
    );
  });

  if (flavour === 'MariaDB') {
    test("the other kind of server's dump program is refused", async () => {
      await expect(backUp(ledger, { dump_program: databaseTool('mysqldump') })).rejects.toThrow(
        "Install MariaDB's",
      );
    });
  }
});
