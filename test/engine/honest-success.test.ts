import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { check } from '../../shared/check/check.js';
import { listSnapshots } from '../../shared/repository/snapshots.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { withHooks } from '../harness/faulty-storage.js';
import { tool } from '../harness/programs.js';
import { noise, UNPRIVILEGED, Workbench } from '../harness/workbench.js';

const MIB = 1 << 20;

test('a missing path fails the run and is named, though the other paths exist', async () => {
  const bench = await Workbench.with({ file: 'x' });
  const { code, stdout } = await bench.bkp(['backup', bench.source, bench.path('absent'), '--json']);
  expect(code).toBe(1);
  expect(JSON.parse(stdout).error).toEqual({
    code: 'source_missing',
    message: expect.stringContaining(bench.path('absent')),
  });
  expect(await listSnapshots(bench.repository)).toEqual([]);
});

test('an empty path, or nothing left after excludes, is refused', async () => {
  const bench = await Workbench.with({ file: 'x' });
  await expect(bench.backup({ paths: [''] })).rejects.toMatchObject({ code: 'source_missing' });
  await expect(bench.backup({ exclude: ['source'] })).rejects.toMatchObject({ code: 'source_none' });
});

test('a path that is a symlink saves the data that it leads to', async () => {
  const bench = await Workbench.with({ 'real/file': 'data' });
  symlinkSync('real', bench.path('link'));
  await bench.backup({ paths: [bench.path('link')] });
  expect(readFileSync(join((await bench.restore()).restored, 'link/file'), 'utf8')).toBe('data');

  // Inside another source it stays the symlink that it is.
  await bench.backup({ paths: [bench.source, bench.path('link')] });
  await bench.expectRestoresSource();
});

test('a path that is a pipe warns that nothing was read from it', async () => {
  const bench = await Workbench.with();
  execFileSync('mkfifo', [bench.path('pipe')]);
  expect((await bench.backup({ paths: [bench.path('pipe')] })).warnings).toEqual([
    expect.stringMatching(/pipe: .*--stdin/),
  ]);
  expect((await bench.backup()).warnings).toEqual([]);
});

test('a folder above the source need only let us through, even if it has attributes', async () => {
  const bench = await Workbench.with({ 'way/in/file': 'x' });
  execFileSync(tool('setfattr'), ['-n', 'user.note', '-v', 'x', bench.path('way')]);
  chmodSync(bench.path('way'), 0o111);
  const result = await bench.bkp(['backup', bench.path('way/in')], { launcher: UNPRIVILEGED });
  chmodSync(bench.path('way'), 0o700);
  expect(result).toMatchObject({ code: 0, stderr: '' });
});

test('a cache folder that is out of reach does not stop a backup', async () => {
  const bench = await Workbench.with({ file: 'x' });
  bench.env.BKP_CACHE_DIR = '/dev/null/cache';
  expect(await bench.json('backup', bench.source)).toMatchObject({ files: 1 });
});

describe('a source that had files and is now empty', () => {
  test('fails every run until that is allowed, also beside a source that is whole', async () => {
    const bench = await Workbench.with({ 'share/folder/file': 'x', 'home/file': 'y' });
    await bench.backup({ paths: [bench.path('share')] });
    rmSync(bench.path('share/folder/file'));

    const paths = [bench.path('share'), bench.path('home')];
    const refusal = { code: 'source_empty', message: expect.stringContaining(bench.path('share')) };
    await expect(bench.backup({ paths })).rejects.toMatchObject(refusal);
    await expect(bench.backup({ paths })).rejects.toMatchObject(refusal);
    expect(await listSnapshots(bench.repository)).toHaveLength(1);
    await bench.backup({ paths, allowEmpty: true });
    expect((await bench.backup({ paths })).complete).toBe(true);
  });

  test('is found among thousands that always were empty', async () => {
    const bench = await Workbench.with({ 'share/file': 'x' });
    const paths = Array.from({ length: 3000 }, (_, number) => bench.path(String(number)));
    for (const path of paths) mkdirSync(path);
    paths.push(bench.path('share'));
    await bench.backup({ paths });
    rmSync(bench.path('share/file'));
    await expect(bench.backup({ paths })).rejects.toThrow(`${bench.path('share')} had files`);
  });

  test('only because its files cannot be read says so', async () => {
    const bench = await Workbench.with({ secret: 'x' });
    await bench.backup();
    chmodSync(bench.path('secret'), 0);
    expect(await bench.bkp(['backup', bench.source], { launcher: UNPRIVILEGED })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('secret: permission denied'),
    });
  });

  test('fails though the last snapshot was of other paths', async () => {
    const bench = await Workbench.with({ 'share/file': 'x', 'a/file': 'y', 'b/file': 'z' });
    const [share, a, b] = ['share', 'a', 'b'].map((name) => bench.path(name));
    await bench.backup({ paths: [share] });
    await bench.backup({ paths: [a, b] });
    rmSync(bench.path('share/file'));
    await expect(bench.backup({ paths: [share, a, b] })).rejects.toMatchObject({ code: 'source_empty' });
  });
});

describe('a stream', () => {
  async function* dying() {
    yield noise(10 * MIB);
    throw new Error('connection to the database lost');
  }

  test('that dies part way fails with its last words, and leaves no snapshot', async () => {
    const bench = await Workbench.with();
    await expect(bench.backup({ streams: [{ name: 'dump', data: dying() }] })).rejects.toThrow(
      'database lost',
    );
    expect(await listSnapshots(bench.repository)).toEqual([]);
  });

  test('that is empty fails, and one that is not is saved', async () => {
    const bench = await Workbench.with();
    const args = ['backup', '--stdin', '--stdin-filename', 'db.sql'];
    expect(await bench.bkp(args, { input: '' })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('empty'),
    });
    expect(await bench.bkp(args, { input: 'rows' })).toMatchObject({ code: 0 });
    expect(await bench.restic('dump', 'latest', '/db.sql')).toBe('rows');
  });

  test('that is given a name is saved, also without --stdin', async () => {
    const bench = await Workbench.with({ file: 'x' });
    await bench.bkp(['backup', bench.source, '--stdin-filename', 'db.sql'], { input: 'rows' });
    expect((await bench.bkp(['dump', 'latest', '/db.sql'])).stdout).toBe('rows');
  });
});

describe('what cannot be read', () => {
  test('is named, the rest is saved as an incomplete snapshot, and the exit status is 3', async () => {
    const bench = await Workbench.with({ fine: 'x', secret: 'y', large: noise(9 * MIB), 'closed/file': 'z' });
    for (const name of ['secret', 'large', 'closed']) chmodSync(bench.path(name), 0);

    const { code, stdout } = await bench.bkp(['backup', bench.source, '--json'], { launcher: UNPRIVILEGED });
    expect(code).toBe(3);
    expect(JSON.parse(stdout)).toMatchObject({
      complete: false,
      files: 1,
      warnings: ['closed', 'large', 'secret'].map((name) => `${bench.path(name)}: permission denied`),
    });
    expect(await bench.json('snapshots')).toMatchObject([{ complete: false, tags: ['bkp:incomplete'] }]);
    expect((await bench.restore()).warnings[0]).toContain('incomplete');
  });

  test('also when it is one of several files named', async () => {
    const bench = await Workbench.with({ fine: 'x', secret: 'y' });
    chmodSync(bench.path('secret'), 0);
    const args = ['backup', bench.path('fine'), bench.path('secret')];
    expect(await bench.bkp(args, { launcher: UNPRIVILEGED })).toMatchObject({ code: 3 });
  });

  test('fails the run if it is a whole source folder', async () => {
    const bench = await Workbench.with({ file: 'x' });
    chmodSync(bench.source, 0);
    expect(await bench.bkp(['backup', bench.source], { launcher: UNPRIVILEGED })).toMatchObject({ code: 1 });
    expect(await listSnapshots(bench.repository)).toEqual([]);
  });
});

test('files and folders that vanish between listing and reading are no error', async () => {
  const names = Array.from({ length: 3000 }, (_, number) => `file${number}`);
  const bench = await Workbench.with({
    ...Object.fromEntries(names.map((name) => [name, name])),
    'zz/file': '',
  });
  let removed = false;
  const result = await bench.backup({
    onProgress({ files }) {
      if (files === 0 || removed) return;
      removed = true;
      for (const name of [...names, 'zz']) rmSync(bench.path(name), { recursive: true });
    },
  });
  expect(result).toMatchObject({ complete: true, unreadable: [], warnings: [] });
  expect(result.figures.files).toBeLessThan(names.length);
});

describe('a file that changes while it is read', () => {
  test('is read again', async () => {
    const bench = await Workbench.with({ file: noise(20 * MIB, 1) });
    let changed = false;
    const result = await bench.backup({
      onProgress({ bytes }) {
        if (bytes === 0 || changed) return;
        changed = true;
        writeFileSync(bench.path('file'), noise(20 * MIB, 2));
      },
    });
    expect(result.warnings).toEqual([]);
    await bench.expectRestoresSource();
  });

  test('and will not hold still is kept with a warning, and read again by the next backup', async () => {
    const bench = await Workbench.with({ log: noise(9 * MIB) });
    const result = await bench.backup({ onProgress: () => appendFileSync(bench.path('log'), 'line\n') });
    expect(result).toMatchObject({
      complete: true,
      warnings: [expect.stringMatching(/log: it kept changing/)],
    });
    expect(statSync(join((await bench.restore()).restored, 'log')).size).toBeGreaterThan(9 * MIB);

    await bench.backup();
    await bench.expectRestoresSource();
  });
});

test('a change that keeps a file’s size and mtime is still saved', async () => {
  const bench = await Workbench.with({ file: 'before' });
  utimesSync(bench.path('file'), 1000, 1000);
  await bench.backup();
  bench.write({ file: 'after!' });
  utimesSync(bench.path('file'), 1000, 1000);
  await bench.backup();
  await bench.expectRestoresSource();
});

test('only what changed is read, and only the changed part of a large file is stored', async () => {
  const large = noise(40 * MIB);
  const bench = await Workbench.with({ large, small: 'x', twin: large });
  expect((await bench.backup()).figures.bytesStored).toBeLessThan(41 * MIB);
  expect((await bench.backup()).figures).toMatchObject({ files: 3, bytesTransferred: 0 });

  bench.write({
    large: Buffer.concat([large.subarray(0, 5 * MIB), Buffer.from('inserted'), large.subarray(5 * MIB)]),
  });
  const { figures } = await bench.backup();
  expect(figures.bytesTransferred).toBe(40 * MIB + 8);
  expect(figures.bytesStored).toBeLessThan(8 * MIB);
  await bench.expectRestoresSource();
});

test.for(['data', 'index', 'snapshots'])(
  'storage that fills up at a write to %s fails clearly, spoils nothing, and the next run works',
  async (kind) => {
    const bench = await Workbench.with({ first: 'x' });
    await bench.backup();
    bench.write({ second: noise(40 * MIB) });
    const full = withHooks(bench.repository, {
      create(key) {
        if (key.startsWith(kind)) throw storageErrors.storage_full('the disk');
      },
    });

    await expect(bench.backup({}, full)).rejects.toMatchObject({ code: 'storage_full' });
    expect(await check(bench.repository, { readData: true })).toMatchObject({ ok: true, snapshots: 1 });
    expect(bench.stored('locks')).toEqual([]);
    const { figures } = await bench.backup();
    // What did get stored is not sent again.
    expect(figures.bytesStored < MIB).toBe(kind !== 'data');
    await bench.expectRestoresSource();
    await bench.restic('check', '--read-data');
  },
);
