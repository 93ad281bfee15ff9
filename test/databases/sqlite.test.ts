import { copyFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { databaseTool, succeed } from '../harness/database-servers.js';
import { until } from '../harness/processes.js';
import { makeScratchFolder, removeFolder, scratchFolder } from '../harness/scratch.js';
import {
  backUp,
  benchOf,
  COUNT_SQL,
  countsIn,
  cutAt,
  ENTRY_SQL,
  repeat,
  testLedger,
  type Ledger,
} from './contract.js';

const NAME = `-cmd 'a" ?mode=memory.db`;
const folder = makeScratchFolder();
afterAll(() => removeFolder(folder));

const path = join(folder, NAME);
const program = databaseTool('sqlite3');
const shell = [program, '-bail', '-cmd', '.timeout 60000', path];
const sql = (input: string) => succeed(shell, { input });

function ledgerIn(mode: string): Ledger {
  const wipe = async () =>
    ['', '-wal', '-shm', '-journal'].forEach((end) => rmSync(path + end, { force: true }));
  return {
    plugin: 'sqlite',
    config: () => ({ path, program }),
    async seed(rows) {
      await wipe();
      await sql(`PRAGMA journal_mode = ${mode}; CREATE TABLE a_debits (n);
        CREATE TABLE m_filler AS SELECT value AS n, randomblob(1000) FROM generate_series(1, ${rows});
        CREATE TABLE z_credits (n);`);
    },
    count: async () => countsIn(await sql(COUNT_SQL)),
    wipe,
    loadByHand: async (restored) => copyFileSync(join(restored, NAME), path),
    // SQLite's locks have no queue, so a writer that never rests could keep every reader out.
    write: () => repeat(shell, `PRAGMA synchronous = OFF; ${ENTRY_SQL}.system sleep 0.001\n`),
    deleteFirstFiller: () => sql('DELETE FROM m_filler WHERE n = 1'),
  };
}

describe.each(['wal', 'delete'])('in journal mode %s', (mode) => {
  testLedger(ledgerIn(mode), { setting: 'program', install: /not-installed.*Install sqlite3/ });
});

const ledger = ledgerIn('wal');

test('what is only in the log is saved, and an open connection sees the restore', async () => {
  await ledger.seed(20);
  const seen = join(scratchFolder(), 'seen');
  const stop = repeat(shell, `.once ${seen}\nSELECT count(*) FROM a_debits;\n.system sleep 0.02\n`);
  const sees = (count: number) =>
    until(() => existsSync(seen) && readFileSync(seen, 'utf8') === `${count}\n`);
  await sees(0);
  await sql(ENTRY_SQL);
  expect(statSync(`${path}-wal`).size).toBeGreaterThan(0);
  const bench = await benchOf(ledger);
  const { snapshot } = await bench.backUp();
  await sql(ENTRY_SQL);

  await expect(bench.restoreLive(snapshot, true, cutAt(NAME, 1))).rejects.toThrow('cut off');
  await sees(2);
  await bench.restoreLive(snapshot, true);
  await sees(1);
  await stop();
});

test('a copy that is killed half way leaves no snapshot', async () => {
  await ledger.seed(3000);
  const limited = join(scratchFolder(), 'sqlite3');
  // The kernel ends a program whose file outgrows the limit.
  writeFileSync(limited, `#!/bin/sh\nulimit -c 0; ulimit -f 1000; exec '${program}' "$@"`, { mode: 0o755 });
  const bench = await benchOf(ledger, { program: limited });
  await expect(bench.backUp()).rejects.toThrow(/killed by SIGXFSZ|disk I\/O error/);
  expect(await bench.snapshotCount()).toBe(0);
});

test('a missing, empty, foreign or damaged file fails the backup, and none is created', async () => {
  await ledger.seed(100);
  writeFileSync(path, readFileSync(path).fill(0xff, 40_960, 49_152));
  await expect(backUp(ledger)).rejects.toThrow(/damaged|malformed/);
  await ledger.wipe();
  await expect(backUp(ledger)).rejects.toThrow('is missing');
  expect(existsSync(path)).toBe(false);
  writeFileSync(path, '');
  await expect(backUp(ledger)).rejects.toThrow('is empty');
  writeFileSync(path, 'a letter');
  await expect(backUp(ledger)).rejects.toThrow('is not an SQLite file');
});

test("a database that needs its application's own collation is saved", async () => {
  await ledger.seed(1);
  await sql(`CREATE INDEX sorted ON a_debits (n COLLATE NOCASE);\n.dbconfig defensive off
    PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, 'NOCASE', 'LOCALIZED');`);
  await expect(backUp(ledger)).resolves.toMatchObject({ unreadable: [] });
});

test('a restore replaces no other kind of file, and a file that it creates is private', async () => {
  await ledger.seed(1);
  const bench = await benchOf(ledger);
  const { snapshot } = await bench.backUp();
  await ledger.wipe();
  writeFileSync(path, 'a letter');
  await expect(bench.restoreLive(snapshot, true)).rejects.toThrow('Move it away');
  await ledger.wipe();
  await bench.restoreLive(snapshot, false);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(await sql('PRAGMA journal_mode')).toBe('wal');
});

test('a restore that SQLite refuses fails, and changes nothing', async () => {
  await ledger.seed(1);
  const bench = await benchOf(ledger);
  const { snapshot } = await bench.backUp();
  await ledger.wipe();
  // A database in WAL mode cannot change its page size.
  await sql('PRAGMA page_size = 1024; PRAGMA journal_mode = wal; CREATE TABLE other AS SELECT 7;');
  await expect(bench.restoreLive(snapshot, true)).rejects.toThrow('readonly');
  expect(await sql('SELECT * FROM other')).toBe('7');
});
