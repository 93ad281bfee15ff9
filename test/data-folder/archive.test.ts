import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../shared/version.js';
import { describeTree } from '../harness/compare.js';
import { readJson, serveOnLoopback, Site } from '../harness/data-folder.js';
import { runProgram, until } from '../harness/processes.js';
import { PROJECT } from '../harness/programs.js';
import { IS_ROOT, noise, UNPRIVILEGED } from '../harness/workbench.js';

const filesIn = (folder: string) => fs.readdirSync(folder, { recursive: true }).sort();

/** Runs JavaScript without stop until the test ends. */
function keepRunning(code: string, cwd: string) {
  const child = spawn(process.execPath, ['--eval', code], { cwd, stdio: 'inherit' });
  onTestFinished(async () => void (child.kill('SIGKILL') && (await once(child, 'exit'))));
}

describe('an archive', () => {
  test('is named for its time in UTC, is private, and has a manifest', async () => {
    const site = new Site();
    const { file, archive, unpacked, bytes } = await site.backUp();
    expect(file).toBe('circus-20270301-120001.tar.gz');
    expect(site.stored()).toEqual([file]);
    expect(fs.statSync(archive)).toMatchObject({ mode: 0o100600, size: bytes });
    expect(execFileSync('tar', ['-tzf', archive], { encoding: 'utf8' })).toBe(
      'backup.json\nnote.txt\n.circus-backup.json\n',
    );
    expect(readJson(unpacked, '.circus-backup.json')).toMatchObject({
      time: '2027-03-01T12:00:01.000Z',
      trigger: 'manual',
      version: VERSION,
    });
  });

  test('gives GNU tar and restore the same names, bytes, owners, modes and times', async () => {
    const deep = `tree/${'ü'.repeat(100)}/${'d'.repeat(255)}/${'e'.repeat(200)}`;
    const lengths = [93, 94, 95, 96].map((length) => [`tree/${'n'.repeat(length)}`, 'edge']);
    const files = {
      [deep]: 'deep',
      'tree/empty': '',
      'tree/-a\nb\\ c': noise(512),
      'tree/big': noise(2_500_000),
    };
    const site = new Site({ ...files, ...Object.fromEntries(lengths) }, { symlinks: 'keep' });
    const tree = join(site.data, 'tree');
    for (const byte of ['\xfe', '\xff']) fs.writeFileSync(Buffer.from(`${tree}/caf${byte}`, 'latin1'), byte);
    fs.symlinkSync(Buffer.from(`/\xff${'x'.repeat(300)}`, 'latin1'), join(tree, 'link'));
    fs.mkdirSync(join(tree, 'closed'), 0o500);
    fs.chownSync(join(tree, 'big'), IS_ROOT ? 3_000_000 : -1, IS_ROOT ? 1000 : -1);
    fs.chmodSync(join(tree, 'big'), 0o4750);
    execFileSync('find', [tree, '-exec', 'touch', '-h', '-d', '2020-02-02', '{}', '+']);
    const original = describeTree(tree);

    const { unpacked, archive } = await site.backUp();
    expect(describeTree(join(unpacked, 'tree'))).toEqual(original);
    expect(await site.bkp(['restore', archive])).toMatchObject({ code: 0, stderr: '' });
    expect(describeTree(tree)).toEqual(original);
  });

  test('never replaces another of the same second', async () => {
    const site = new Site();
    site.now = new Date('2027-03-01T12:00:00.990Z');
    site.write({ 'circus-20270301-120001.tar.gz': 'earlier' }, site.target);
    expect((await site.backUp()).file).toBe('circus-20270301-120002.tar.gz');
    expect(fs.readFileSync(join(site.target, 'circus-20270301-120001.tar.gz'), 'utf8')).toBe('earlier');
  });

  test('leaves out runtime files, symlinks, pipes and the target, at any depth, and lists them', async () => {
    const names = [
      'runtime.json',
      'a/runtime-2.json',
      'a/b/x.lock',
      'a/x.pid',
      'x.tmp',
      'a/cache.bin',
      'a/app.log',
    ];
    const site = new Site({ ...Object.fromEntries(names.map((name) => [name, '1'])), 'a/saved/old': '1' });
    site.config.target = join(site.data, 'a/saved');
    fs.symlinkSync('/etc', join(site.data, 'a/link'));
    execFileSync('mkfifo', [join(site.data, 'pipe')]);
    const { file, left_out, warnings } = await site.run();

    const unpacked = site.untar(join(site.config.target, file!));
    expect(filesIn(unpacked)).toEqual([
      '.circus-backup.json',
      'a',
      'a/app.log',
      'a/b',
      'a/cache.bin',
      'backup.json',
    ]);
    expect(left_out.map(({ path }) => path).sort()).toEqual(
      [...names.slice(0, 5), 'a/saved', 'a/link', 'pipe'].sort(),
    );
    expect(warnings).toEqual([expect.stringContaining('inside the data folder')]);
  });

  test('holds files that are only named like ours', async () => {
    const names = ['backup.json.1', 'backup.json.20270101', 'a/.before-restore/b', 'a/.other-backup.json'];
    const { unpacked } = await new Site(Object.fromEntries(names.map((name) => [name, name]))).backUp();
    for (const name of names) expect(fs.readFileSync(join(unpacked, name), 'utf8')).toBe(name);
  });

  test('leaves out what the patterns say, in place of the defaults', async () => {
    const site = new Site({ 'yarn.lock': '1', 'cache/a': '1', 'x/cache/a': '1' }, { exclude: ['/cache'] });
    const { unpacked } = await site.backUp();
    expect(filesIn(unpacked)).toEqual([
      '.circus-backup.json',
      'backup.json',
      'x',
      'x/cache',
      'x/cache/a',
      'yarn.lock',
    ]);
  });

  test('takes files from memory, by function or URL, and never from the disk', async () => {
    const site = new Site({ 'db.json': '{"stale":true}' });
    fs.chmodSync(join(site.data, 'db.json'), 0o640);
    const url = await serveOnLoopback((request, response) => response.end(request.headers.authorization));
    site.config.memory = {
      'db.json': () => ({ fresh: 'é' }),
      'new/seen.txt': { url, token_file: site.tokenFile('reader', 'abc') },
    };
    const { unpacked } = await site.backUp();
    expect(readJson(unpacked, 'db.json')).toEqual({ fresh: 'é' });
    expect(fs.statSync(join(unpacked, 'db.json')).mode).toBe(0o100640);
    expect(fs.readFileSync(join(unpacked, 'new/seen.txt'), 'utf8')).toBe('Bearer abc');
  });

  test('alone has the queue file patched, and lacks the note of our pause', async () => {
    const live = '{"paused":false,"next":12345678901234567890}';
    const site = await Site.withWorker(
      { 'scraper/queue.json': live },
      { patch: { 'scraper/queue.json': { paused: true, status: 'paused' } } },
    );
    const { unpacked } = await site.backUp();
    expect(fs.readFileSync(join(site.data, 'scraper/queue.json'), 'utf8')).toBe(live);
    expect(fs.readFileSync(join(unpacked, 'scraper/queue.json'), 'utf8')).toContain('12345678901234567890');
    expect(readJson(unpacked, 'scraper/queue.json')).toMatchObject({ paused: true, status: 'paused' });
    expect(readJson(unpacked, 'backup.json')).toEqual({ version: 1, results: [] });
  });

  test('holds one whole version of files that are replaced, grow and vanish meanwhile', async () => {
    const site = new Site();
    keepRunning(
      `for (let n = 0; ; n++) {
        fs.writeFileSync('state.tmp', Buffer.alloc(200000 + (n % 256) * 1000, n));
        fs.renameSync('state.tmp', 'state');
        fs.appendFileSync('log', 'x');
        fs.writeFileSync('job-' + n, ''); fs.rmSync('job-' + (n - 20), { force: true });
      }`,
      site.data,
    );
    await until(() => fs.existsSync(join(site.data, 'log')));
    for (let round = 0; round < 3; round++) {
      const { unpacked, warnings } = await site.backUp();
      const state = fs.readFileSync(join(unpacked, 'state'));
      expect(state.equals(Buffer.alloc(200000 + state[0] * 1000, state[0]))).toBe(true);
      expect(fs.readFileSync(join(unpacked, 'log'), 'utf8')).toMatch(/^x*$/);
      expect(warnings).toEqual([]);
    }
  });

  test.each(['wal', 'delete'])(
    'holds a consistent copy of a SQLite database that is being written, in %s mode',
    async (mode) => {
      const site = new Site();
      keepRunning(
        `const db = new (require('${PROJECT}/node_modules/@photostructure/sqlite').DatabaseSync)('bank', { timeout: 60000 });
      db.exec("PRAGMA journal_mode = ${mode}; PRAGMA synchronous = off; CREATE TABLE account (balance, filler)");
      db.exec("INSERT INTO account WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 2000) SELECT 0, randomblob(1000) FROM n");
      setInterval(() => { db.exec('UPDATE account SET balance = balance + 1'); fs.writeFileSync('ready', ''); }, 10);`,
        site.data,
      );
      await until(() => fs.existsSync(join(site.data, 'ready')));
      const { unpacked } = await site.backUp();
      expect(filesIn(unpacked).filter((name) => String(name).startsWith('bank'))).toEqual(['bank']);
      const copy = new DatabaseSync(join(unpacked, 'bank'));
      const summary =
        'SELECT count(*) AS rows, count(DISTINCT balance) AS balances, min(balance) > 0 AS written FROM account';
      expect({ ...copy.prepare(summary).get() }).toEqual({ rows: 2000, balances: 1, written: 1 });
      expect(copy.prepare('PRAGMA integrity_check').get().integrity_check).toBe('ok');
      copy.close();
      expect(site.stored()).toHaveLength(1);
    },
  );

  test('holds a WAL database that nobody has open, and leaves no files beside it', async () => {
    const site = new Site({});
    const path = join(site.data, 'app.db');
    const database = new DatabaseSync(path);
    database.exec('PRAGMA journal_mode = wal; CREATE TABLE t (n)');
    database.close();
    fs.utimesSync(path, 1, 1);
    const { unpacked } = await site.backUp();
    expect(fs.readFileSync(join(unpacked, 'app.db'))).toEqual(fs.readFileSync(path));
    expect(filesIn(site.data)).toEqual(['app.db', 'backup.json']);
  });

  test('leaves the SQLite locks of the application that imports it in place', async () => {
    const site = new Site();
    const path = join(site.data, 'app.db');
    const database = new DatabaseSync(path);
    database.exec('CREATE TABLE t (n); BEGIN IMMEDIATE');
    await site.backUp();
    const write = `new (require('@photostructure/sqlite').DatabaseSync)('${path}').exec('INSERT INTO t VALUES (1)')`;
    expect((await runProgram(process.execPath, ['--eval', write], { cwd: PROJECT })).stderr).toContain(
      'database is locked',
    );
    database.close();
  });
});

describe('a run fails, names the cause and leaves no file, for', () => {
  const unanswered = () => new Promise<string>(() => undefined);

  test.each([
    [
      'a queue file that does not parse',
      { patch: { 'note.txt': { paused: true } } },
      'note.txt cannot be archived: it is not valid JSON',
    ],
    [
      'a memory function that does not answer',
      { memory: { 'db.json': unanswered }, memory_timeout_seconds: 0.05 },
      'did not answer',
    ],
    [
      'a memory function that throws',
      { memory: { 'db.json': () => Promise.reject(new Error('not loaded')) } },
      'not loaded',
    ],
    [
      'memory that is not the JSON it should be',
      { memory: { 'db.json': () => '<html>' } },
      'db.json cannot be archived',
    ],
  ])('%s', async (_, config, cause) => {
    const site = await Site.withWorker(undefined, config);
    expect((await site.run()).error?.message).toContain(cause);
    expect([site.stored(), site.worker.paused]).toEqual([[], false]);
  });

  test('a queue file in which a second field would undo the patch', async () => {
    const site = new Site({ q: '{"paused":false,"paused":false}' }, { patch: { q: { paused: true } } });
    expect((await site.run()).error?.message).toContain('q cannot be archived: it has a field twice');
    expect(site.stored()).toEqual([]);
  });

  test('a memory URL that does not answer', async () => {
    const url = await serveOnLoopback(() => undefined);
    const site = new Site(undefined, { memory: { 'db.json': { url } }, memory_timeout_seconds: 0.05 });
    expect((await site.run()).error?.code).toBe('memory_unavailable');
    expect(site.stored()).toEqual([]);
  });

  test.each(['a/secret', 'a'])('the unreadable entry %s', async (path) => {
    const site = new Site({ 'a/secret': '1' });
    fs.chmodSync(join(site.data, path), 0);
    const { code, stderr } = await site.bkp(['run'], { launcher: UNPRIVILEGED });
    expect([code, site.stored()]).toEqual([1, []]);
    expect(stderr).toContain(` ${path} cannot be archived`);
  });
});
