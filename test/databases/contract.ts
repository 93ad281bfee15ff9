import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Bench, type Meddling } from '../../plugins/conformance/bench.js';
import { assertConformance, type Fixture } from '../../plugins/conformance/index.js';
import { interrupted } from '../../plugins/conformance/interruptions.js';
import { PASSWORD } from '../harness/database-servers.js';
import { descendantsOf, until } from '../harness/processes.js';
import { scratchFolder } from '../harness/scratch.js';

/** Rows in the tables `a_debits`, `m_filler` and `z_credits`, which a dump reads in that order. */
export type Counts = [debits: number, filler: number, credits: number];

/** A database with a ledger. Each write adds a debit and a credit at once, so a torn dump has more credits. */
export interface Ledger {
  plugin: string;
  config(): Record<string, unknown>;
  /** Starts afresh, with this many filler rows of about 1 kB each. */
  seed(rows: number): Promise<unknown>;
  count(): Promise<Counts>;
  wipe(): Promise<unknown>;
  /** Loads a restore to files with the database's own tools, as the manual says. */
  loadByHand(folder: string): Promise<unknown>;
  /** Writes without stop, until the function that it gives is called. */
  write(): () => Promise<unknown>;
  deleteFirstFiller(): Promise<unknown>;
}

export const COUNT_SQL = ['a_debits', 'm_filler', 'z_credits']
  .map((table) => `SELECT count(*) FROM ${table};`)
  .join('');
export const ENTRY_SQL =
  'BEGIN; INSERT INTO a_debits VALUES (1); INSERT INTO z_credits VALUES (1); COMMIT;\n';
export const countsIn = (printed: string) => printed.split('\n').map(Number) as Counts;

/** Feeds a database's shell the same statements without end. */
export function repeat([program, ...args]: string[], statements: string, env?: Record<string, string>) {
  const shell = spawn(program!, args, { env, stdio: ['pipe', 'ignore', 'inherit'] });
  const exited = once(shell, 'exit');
  const feed = () => shell.stdin.write(statements, (error) => error || setTimeout(feed, 1));
  shell.stdin.on('error', () => undefined);
  feed();
  return async () => {
    expect(shell.exitCode, 'the writer must not have failed').toBeNull();
    shell.kill('SIGKILL');
    await exited;
  };
}

function fixtureOf(ledger: Ledger, changes: object = {}): Fixture<Counts> {
  return {
    config: { ...ledger.config(), ...changes },
    seed: async () => void (await ledger.seed(20)),
    read: ledger.count,
    wipe: async () => void (await ledger.wipe()),
    sabotage: async () => void (await ledger.wipe()),
    async readRestored(folder) {
      await ledger.wipe();
      await ledger.loadByHand(folder);
      return ledger.count();
    },
  };
}

/** The source with these changes to its settings, and a new repository. */
export function benchOf(ledger: Ledger, changes: object = {}) {
  return Bench.open(ledger.plugin, fixtureOf(ledger, changes), scratchFolder());
}

export async function backUp(ledger: Ledger, changes: object = {}) {
  return (await benchOf(ledger, changes)).backUp();
}

/** A restore that is cut off half way through the last reading of the stream with this name. */
export function cutAt(stream: string, reading: number): Meddling {
  let readings = 0;
  return (plugin) => ({
    restore(context) {
      async function open(name: string) {
        const data = await context.snapshot.open(name);
        if (!name.endsWith(stream) || ++readings < reading) return data;
        return interrupted(data, () => expect.fail('cut off'));
      }
      return plugin.restore!({ ...context, snapshot: { ...context.snapshot, open } });
    },
  });
}

export async function expectWholeUnderWrites(ledger: Ledger) {
  const bench = await benchOf(ledger);
  const stop = ledger.write();
  await until(async () => (await ledger.count())[0] > 0);
  const { snapshot } = await bench.backUp();
  const [reached, filler] = await ledger.count();
  await until(async () => (await ledger.count())[0] > reached);
  await stop();

  await bench.restoreLive(snapshot, true);
  const [debits, ...rest] = await ledger.count();
  expect(rest).toEqual([filler, debits]);
  expect(debits).toBeGreaterThan(0);
  expect(debits).toBeLessThanOrEqual(reached);
}

/** What every database source promises. */
export function testLedger(ledger: Ledger, program: { setting: string; install: RegExp }) {
  test('it passes the conformance kit', () => assertConformance(ledger.plugin, () => fixtureOf(ledger)));

  test('a dump taken under writes restores to one moment', async () => {
    await ledger.seed(3000);
    await expectWholeUnderWrites(ledger);
  });

  test('a second dump deduplicates, although all that follows a deleted row has moved', async () => {
    await ledger.seed(20_000);
    const bench = await benchOf(ledger);
    const first = await bench.backUp();
    await ledger.deleteFirstFiller();
    const second = await bench.backUp();
    expect(first.figures.bytesTotal).toBeGreaterThan(20_000_000);
    expect(second.figures.bytesStored).toBeLessThan(first.figures.bytesStored / 2);
  });

  test('a missing program is named, with what to install', async () => {
    await ledger.seed(1);
    await expect(backUp(ledger, { [program.setting]: 'not-installed' })).rejects.toThrow(program.install);
  });
}

/** Empty if the process has ended. */
function about(pid: number, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** What a source promises that streams from a server. */
export function testServer(ledger: Ledger, certificate: () => string) {
  test('a dump shows no password to a process list, and if killed half way leaves no snapshot', async () => {
    await ledger.seed(3000);
    const bench = await benchOf(ledger);
    let shown = '';
    function isDump(pid: number) {
      const [program, ...args] = about(pid, 'cmdline').split('\0');
      // pg_dumpall runs pg_dump too, only to ask for its version.
      return program === ledger.config().dump_program && args[0] !== '-V';
    }
    function kill() {
      const pid = shown ? undefined : descendantsOf(process.pid).find(isDump);
      if (pid === undefined) return;
      shown = about(pid, 'cmdline') + about(pid, 'environ');
      process.kill(pid, 'SIGKILL');
    }
    const run = bench.backUp((plugin) => ({
      async archive(context) {
        const { streams = [] } = await plugin.archive(context);
        return { streams: streams.map(({ name, data }) => ({ name, data: interrupted(data, kill) })) };
      },
    }));
    await expect(run).rejects.toThrow('was killed by SIGKILL');
    expect(await bench.snapshotCount()).toBe(0);
    expect(shown).toContain('PATH=');
    expect(shown).not.toContain(PASSWORD.slice(0, 4));
    expect(shown).not.toContain(encodeURIComponent(PASSWORD));
  });

  test('a wrong password fails the backup and is not repeated', async () => {
    const failure = await backUp(ledger, { password: 'not-the-password' }).then(String, String);
    expect(failure).toMatch(/authentication failed|access denied/i);
    expect(failure).not.toContain('not-the-password');
  });

  test('over TLS, only a server whose certificate is trusted is dumped', async () => {
    await ledger.seed(1);
    await expect(backUp(ledger, { host: 'localhost', tls: 'verify' })).rejects.toThrow(/certificate/);
    await backUp(ledger, { host: 'localhost', tls_ca_file: certificate() });
    await backUp(ledger, { host: 'localhost', tls: 'unverified' });
  });
}
