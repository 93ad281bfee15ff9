import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Forge } from '../harness/forge.js';
import { runProgram } from '../harness/processes.js';
import { BKP } from '../harness/programs.js';
import { noise, PASSWORD, UNPRIVILEGED, Workbench } from '../harness/workbench.js';

const paths = (entries: { path: string }[]) => entries.map(({ path }) => path);

test('snapshots, ls, find, diff and dump tell what two backups hold', async () => {
  const bench = await Workbench.with({
    'docs/a.txt': 'one',
    'docs/old.txt': 'x',
    'docs/sub/b.pdf': 'y',
    mode: '',
  });
  const first = await bench.json('backup', bench.source, '--tag', 'daily, laptop');
  expect(first).toMatchObject({ files: 4, bytes_total: 5, bytes_transferred: 5, warnings: [] });
  rmSync(bench.path('docs/old.txt'));
  chmodSync(bench.path('mode'), 0o600);
  bench.write({ 'docs/a.txt': 'two', 'new/c.txt': 'z' });
  const second = await bench.backup();

  expect(await bench.json('snapshots')).toMatchObject([
    {
      id: first.snapshot,
      paths: [bench.source],
      tags: ['daily', 'laptop'],
      time: expect.stringMatching(/Z$/),
    },
    { id: second.snapshot, parent: first.snapshot },
  ]);
  expect(paths(await bench.json('ls', 'latest', bench.path('docs')))).toEqual([
    bench.path('docs/a.txt'),
    bench.path('docs/sub'),
  ]);
  expect(paths(await bench.json('ls', 'latest'))).toContain(bench.path('docs/sub/b.pdf'));
  expect(await bench.json('find', '*.pdf')).toMatchObject([
    { snapshot: first.snapshot },
    { snapshot: second.snapshot },
  ]);
  expect(await bench.json('find', 'nothing')).toEqual([]);
  expect(await bench.json('diff', first.snapshot.slice(0, 8), 'latest')).toEqual([
    { path: bench.path('docs/a.txt'), change: 'modified', type: 'file' },
    { path: bench.path('docs/old.txt'), change: 'removed', type: 'file' },
    { path: bench.path('new'), change: 'added', type: 'dir' },
    { path: bench.path('new/c.txt'), change: 'added', type: 'file' },
  ]);
  expect((await bench.bkp(['diff', '--metadata', first.snapshot, 'latest'])).stdout).toContain(
    `U ${bench.path('mode')}\n`,
  );
  expect((await bench.bkp(['dump', first.snapshot, bench.path('docs/a.txt')])).stdout).toBe('one');
});

test('names cannot drive the terminal, and those that are not text stay exact in JSON', async () => {
  const bench = await Workbench.with({ '\x1b[2Jwipe\nline': '' });
  const raw = Buffer.concat([Buffer.from(bench.path('z')), Buffer.of(0xff)]);
  writeFileSync(raw, '');
  await bench.backup();

  const { stdout } = await bench.bkp(['ls', 'latest', bench.source]);
  expect(stdout.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/\\x1b\[2Jwipe\\x0aline$/),
    expect.stringMatching(/z\\xff$/),
  ]);
  expect((await bench.json('ls', 'latest', bench.source))[1].path_base64).toBe(raw.toString('base64'));
});

test('ls names a folder that it cannot read, lists the rest and fails', async () => {
  const bench = await Workbench.with();
  const forge = new Forge(bench.repository);
  const lost = { name: 'lost', type: 'dir', subtree: 'f'.repeat(64) };
  await forge.storeSnapshot(forge.tree(lost, forge.file('whole', 'x')));
  const { code, stdout, stderr } = await bench.bkp(['ls', 'latest', '--json']);
  expect({ code, paths: paths(JSON.parse(stdout)) }).toEqual({ code: 1, paths: ['/lost', '/whole'] });
  expect(stderr).toContain('/lost cannot be read');
});

test('only init creates a repository, and never over another', async () => {
  const bench = new Workbench({ file: 'x' });
  expect(await bench.bkp(['backup', bench.source])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('bkp init'),
  });
  expect(existsSync(bench.repo)).toBe(false);
  await bench.json('init');
  expect(await bench.bkp(['init'])).toMatchObject({ code: 1, stderr: expect.stringContaining('already') });
});

test.for<[string, string[], Record<string, string>]>([
  ['password_wrong', ['snapshots'], { BKP_PASSWORD: 'wrong' }],
  ['password_not_given', ['snapshots'], { BKP_PASSWORD: '' }],
  ['password_empty', ['snapshots'], { BKP_PASSWORD: '', BKP_PASSWORD_FILE: '/dev/null' }],
  ['repository_not_given', ['snapshots'], { BKP_REPO: '' }],
  ['snapshot_missing', ['ls', 'ffff0000'], {}],
  ['path_missing', ['ls', 'latest', '/absent'], {}],
  ['pattern_invalid', ['backup', '.', '--exclude', '[a'], {}],
  ['tag_reserved', ['backup', '.', '--tag', 'bkp:incomplete'], {}],
  ['file_unreadable', ['backup', '.', '--exclude-file', '/absent'], {}],
  ['setting_invalid', ['backup', '.'], { BKP_THREADS: 'many' }],
  ['usage', ['restore', 'latest'], {}],
])('bad input fails with one JSON document that says %s', async ([code, args, env]) => {
  const bench = await Workbench.with({ file: 'x' });
  await bench.backup();
  Object.assign(bench.env, env);
  const result = await bench.bkp([...args, '--json']);
  expect({ exit: result.code, code: JSON.parse(result.stdout).error.code }).toEqual({ exit: 1, code });
});

test('password and exclude files work as Windows saves them, and an unset variable excludes nothing', async () => {
  const bench = await Workbench.with({ 'a.iso': '', 'cache/x': '', kept: '' });
  const [passwordFile, excludeFile] = [join(bench.folder, 'password'), join(bench.folder, 'excludes')];
  writeFileSync(passwordFile, `\ufeff${PASSWORD}\r\n`);
  writeFileSync(excludeFile, '\ufeff*.iso \r\n\r\n# kept\r\n  ${SOURCE}/cache\r\n$UNSET/*\r\n');
  Object.assign(bench.env, { BKP_PASSWORD: '', BKP_PASSWORD_FILE: passwordFile, SOURCE: bench.source });
  await bench.json('backup', bench.source, '--exclude-file', excludeFile);
  expect(paths(await bench.json('ls', 'latest', bench.source))).toEqual([bench.path('kept')]);
});

test('a repository that cannot be written still restores', async () => {
  const bench = await Workbench.with({ file: 'x' });
  await bench.backup();
  chmodSync(join(bench.repo, 'locks'), 0o500);
  const args = ['restore', 'latest', '--target', bench.newTarget()];
  expect(await bench.bkp(args, { launcher: UNPRIVILEGED })).toMatchObject({ code: 0 });
});

test('a reader that stops early is no error, and a full disk under the output is one', async () => {
  const bench = await Workbench.with({ file: noise(5 << 20) });
  await bench.backup();
  const dumpInto = (sink: string) =>
    runProgram(
      'bash',
      [
        '--norc',
        '-o',
        'pipefail',
        '-c',
        `"$@" ${sink}`,
        '-',
        process.execPath,
        BKP,
        'dump',
        'latest',
        bench.path('file'),
      ],
      { env: bench.env },
    );
  expect(await dumpInto('| head -c 1 >/dev/null')).toMatchObject({ code: 0, stderr: '' });
  expect(await dumpInto('>/dev/full')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no space'),
  });
  expect(bench.stored('locks')).toEqual([]);
});

test('progress shows on a terminal, and nowhere else', async () => {
  const bench = await Workbench.with({ file: noise(5 << 20) });
  const command = `'${process.execPath}' '${BKP}' backup '${bench.source}'`;
  const onTerminal = await runProgram('script', ['--quiet', '--return', '--command', command, '/dev/null'], {
    env: bench.env,
  });
  expect(onTerminal).toMatchObject({ code: 0, stdout: expect.stringContaining('\x1b[') });
  expect(await bench.bkp(['backup', bench.source])).toMatchObject({ code: 0, stderr: '' });
});
