import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { identifier } from '../../plugins/builtin/postgres/client.js';
import { DATABASE_TOOLS, PASSWORD, startPostgres, succeed } from '../harness/database-servers.js';
import { TestDevice, useFleet } from '../harness/device.js';
import { until } from '../harness/processes.js';
import { scratchFolder } from '../harness/scratch.js';
import {
  backUp,
  benchOf,
  COUNT_SQL,
  countsIn,
  cutAt,
  ENTRY_SQL,
  repeat,
  testLedger,
  testServer,
  type Ledger,
} from './contract.js';

let server: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => void (server = await startPostgres()));
afterAll(() => server?.stop());

const ledger: Ledger = {
  plugin: 'postgres',
  config: () => ({ ...server.config, databases: ['shop'] }),
  seed: (rows) =>
    server.sql(`DROP DATABASE IF EXISTS shop WITH (FORCE); CREATE DATABASE shop; \\connect shop
      CREATE TABLE a_debits (n int); CREATE TABLE z_credits (n int);
      CREATE TABLE m_filler AS
      SELECT n, (SELECT string_agg(sha512((n * 8 + i)::text::bytea)::text, '') FROM generate_series(1, 8) i)
      FROM generate_series(1, ${rows}) n;`),
  count: async () => countsIn(await server.sql(COUNT_SQL, 'shop')),
  wipe: () => server.sql('DROP DATABASE IF EXISTS shop WITH (FORCE)'),
  loadByHand: (folder) =>
    succeed([server.config.restore_program, '--create', '--dbname=postgres', join(folder, 'shop.dump')], {
      env: server.env,
    }),
  write: () => repeat([...server.client, 'shop'], ENTRY_SQL, server.env),
  deleteFirstFiller: () => server.sql('DELETE FROM m_filler WHERE n = 1', 'shop'),
};

testLedger(ledger, { setting: 'dump_program', install: /not-installed.*Install postgresql-client/ });
testServer(ledger, () => server.certificate);

test('all databases come back with their names, encodings, owners, settings and roles', async () => {
  const name = String.raw`--host=nowhere dbname='x' "y"/\ü`;
  const role = identifier(`o'wn;"er`);
  await ledger.seed(1);
  await server.sql(`CREATE ROLE readers; CREATE ROLE ${role} LOGIN PASSWORD 'secret' IN ROLE readers;
    COMMENT ON ROLE ${role} IS E'one;\\n-- two'; CREATE ROLE stays;
    CREATE DATABASE ${identifier(name)} OWNER ${role};
    ALTER DATABASE ${identifier(name)} SET work_mem = '7MB'; REVOKE CONNECT ON DATABASE ${identifier(name)} FROM PUBLIC;
    CREATE DATABASE old TEMPLATE template0 ENCODING 'LATIN1'; COMMENT ON DATABASE old IS 'old';`);
  await server.sql(`CREATE TABLE words AS SELECT 'é' AS word; GRANT SELECT ON words TO readers`, 'old');
  const describeServer = async () => [
    await server.sql(`SELECT datname, encoding, datdba::regrole, ARRAY(SELECT unnest(datacl)::text ORDER BY 1), shobj_description(oid, 'pg_database'),
        (SELECT setconfig FROM pg_db_role_setting WHERE setdatabase = d.oid) FROM pg_database d ORDER BY 1;
      SELECT rolname, rolpassword, shobj_description(oid, 'pg_authid'), pg_has_role(oid, 'readers', 'member')
      FROM pg_authid ORDER BY 1`),
    await server.sql(`SELECT word, has_table_privilege('readers', 'words', 'SELECT') FROM words`, 'old'),
  ];
  const before = await describeServer();
  const bench = await benchOf(ledger, { databases: undefined });
  const { snapshot } = await bench.backUp();

  await server.sql(`DROP DATABASE ${identifier(name)}; DROP DATABASE old; DROP DATABASE shop;
    DROP ROLE ${role}, readers; ALTER ROLE stays CREATEDB`);
  await bench.restoreLive(snapshot, false);
  expect(await describeServer()).toEqual(before);
  expect(await server.sql(`SELECT rolcreatedb FROM pg_roles WHERE rolname = 'stays'`)).toBe('t');
  await backUp(ledger, { databases: [name] });
});

test('a database that allows no connections fails the run, until it is left out', async () => {
  await ledger.seed(1);
  await server.sql('CREATE DATABASE closed ALLOW_CONNECTIONS false');
  onTestFinished(async () => void (await server.sql('DROP DATABASE closed')));
  await expect(backUp(ledger, { databases: undefined })).rejects.toThrow(
    /"closed" allows no connections.*list the others in "databases"/,
  );
  await expect(backUp(ledger, { databases: ['shop', 'closed'] })).rejects.toThrow('"closed"');
  await backUp(ledger, { databases: ['shop'] });
});

test('a restore that fails changes nothing, and one that succeeds leaves nothing newer', async () => {
  await ledger.seed(3000);
  const bench = await benchOf(ledger);
  const { snapshot } = await bench.backUp();
  await server.sql(`${ENTRY_SQL} CREATE VIEW newer AS SELECT * FROM a_debits`, 'shop');
  const listDatabases = () => server.sql('SELECT datname FROM pg_database ORDER BY 1');
  const databases = await listDatabases();

  await expect(bench.restoreLive(snapshot, true, cutAt('shop.dump', 3))).rejects.toThrow('cut off');
  expect(await ledger.count()).toEqual([1, 3000, 1]);
  expect(await listDatabases()).toBe(databases);

  const connected = server.sql('SELECT pg_sleep(600)', 'shop').catch(String);
  await until(() => server.sql(`SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'`));
  await bench.restoreLive(snapshot, true);
  expect(await connected).toMatch(/terminating connection/);
  expect(await ledger.count()).toEqual([0, 3000, 0]);
  expect(await server.sql(`SELECT to_regclass('newer')`, 'shop')).toBe('');
  expect(await listDatabases()).toBe(databases);
});

test('a user who may not read every row fails, and one who may saves the roles without passwords', async () => {
  await ledger.seed(1);
  await server.sql(
    `CREATE ROLE reader LOGIN PASSWORD 'from-a-file' IN ROLE pg_read_all_data;
    ALTER TABLE m_filler ENABLE ROW LEVEL SECURITY`,
    'shop',
  );
  const password_file = join(scratchFolder(), 'password');
  writeFileSync(password_file, 'from-a-file\n');
  const bench = await benchOf(ledger, {
    user: 'reader',
    password: undefined,
    password_file,
    role_passwords: false,
  });
  await expect(bench.backUp()).rejects.toThrow('row-level security');

  await server.sql('ALTER ROLE reader BYPASSRLS');
  const globals = readFileSync(
    join(await bench.restoreToFiles((await bench.backUp()).snapshot), 'globals.sql'),
    'utf8',
  );
  expect(globals).toContain('CREATE ROLE "reader"');
  expect(globals).not.toContain('SCRAM');
});

test('a user who may not read the roles’ passwords fails, until they are left out', async () => {
  await server.sql(`CREATE ROLE plain LOGIN PASSWORD 'plain-password'; CREATE DATABASE own OWNER plain`);
  onTestFinished(async () => void (await server.sql('DROP DATABASE own; DROP ROLE plain')));
  const config = { user: 'plain', password: 'plain-password', databases: ['own'] };
  await expect(backUp(ledger, config)).rejects.toThrow('set role_passwords to false');
  await backUp(ledger, { ...config, role_passwords: false });
});

describe('under an agent', () => {
  const fleet = useFleet('folder');

  test('a database is backed up and restored into its server, and its password shows nowhere', async () => {
    await ledger.seed(20);
    const allowed = [
      '--allow-program',
      DATABASE_TOOLS,
      '--allow-host',
      server.config.host,
      '--allow-live-restore',
      'postgres',
    ];
    const device = await TestDevice.start(
      fleet,
      [{ name: 'db', plugin: 'postgres', config: ledger.config() }],
      allowed,
    );
    const backup = await device.backUp();
    expect(backup).toMatchObject({ state: 'succeeded', warnings: [] });

    await server.sql(ENTRY_SQL, 'shop');
    const request = { snapshot: backup.snapshots[0]!.id, live: true };
    const refused = await device.restore(request);
    expect(refused.state).toBe('failed');
    expect(JSON.stringify(refused.error)).toContain('is not empty');
    expect(await device.restore({ ...request, overwrite: true })).toMatchObject({ state: 'succeeded' });
    expect(await ledger.count()).toEqual([0, 20, 0]);

    const shown =
      JSON.stringify([backup, refused, await device.view()]) + device.agent.output + fleet.coordinator.output;
    expect(shown).not.toContain(PASSWORD.slice(0, 10));
  });
});
