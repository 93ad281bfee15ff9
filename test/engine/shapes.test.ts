import { execFileSync, spawn } from 'node:child_process';
import { linkSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { check } from '../../shared/check/check.js';
import { initRepository } from '../../shared/repository/repository.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { runProgram } from '../harness/processes.js';
import { noise, PASSWORD, Workbench } from '../harness/workbench.js';

test('a tree far deeper than a path may be long is saved and restored', async () => {
  const bench = await Workbench.with();
  const descend = (step: string, atBottom: string, cwd: string) =>
    String(
      execFileSync(
        process.execPath,
        ['-e', `for (let n = 0; n < 3000; n++) { ${step} process.chdir('level'); } ${atBottom}`],
        { cwd },
      ),
    );
  descend(
    'fs.mkdirSync("level");',
    'fs.writeFileSync("file", "at the bottom"); fs.linkSync("file", "link")',
    bench.source,
  );

  expect(await bench.backup()).toMatchObject({ complete: true, figures: { files: 2 } });
  expect((await check(bench.repository)).ok).toBe(true);
  const { restored } = await bench.restore();
  expect(
    descend('', 'console.log(fs.readFileSync("file", "utf8"), fs.statSync("link").nlink)', restored),
  ).toBe('at the bottom 2\n');
});

test('a folder of many batches, with folders and large files among them, is compared with its last version', async () => {
  const bench = await Workbench.with();
  for (let number = 0; number < 6000; number++) {
    const name = `entry-${number}`;
    if (number % 500 === 0) bench.write({ [`${name}/inner`]: name });
    else bench.write({ [name]: number % 700 === 0 ? noise(5 << 20, number) : name });
  }
  await bench.backup();
  rmSync(bench.path('entry-1'));
  bench.write({ 'entry-5999': 'changed', 'entry-3000/inner': 'this too', added: 'new' });

  expect((await bench.backup()).figures.bytesTransferred).toBe('changedthis toonew'.length);
  await bench.expectRestoresSource();
  await bench.restic('check');
});

test('thousands of folders and hard links need only a few open files', async () => {
  const bench = await Workbench.with({ original: 'shared' });
  for (let number = 0; number < 2000; number++) {
    bench.write({ [`folder-${number % 50}/${number}/own`]: String(number) });
    linkSync(bench.path('original'), bench.path(`folder-${number % 50}/${number}/link`));
  }
  const launcher = ['prlimit', '--nofile=1024:1024'];
  const target = bench.newTarget();
  expect(await bench.bkp(['backup', bench.source], { launcher })).toMatchObject({ code: 0, stderr: '' });
  expect(await bench.bkp(['restore', 'latest', '--target', target], { launcher })).toMatchObject({
    code: 0,
    stderr: '',
  });
});

test('a pipe is recorded and never opened, so its writer still waits for a reader', async () => {
  const bench = await Workbench.with({ file: 'x' });
  execFileSync('mkfifo', [bench.path('pipe')]);
  const writer = spawn('sh', ['-c', 'echo unread > "$0"', bench.path('pipe')]);
  onTestFinished(() => void writer.kill());
  await bench.backup();
  expect(statSync(join((await bench.restore()).restored, 'pipe')).isFIFO()).toBe(true);
  expect(writer.exitCode ?? writer.signalCode).toBeNull();
  expect((await runProgram('cat', [bench.path('pipe')], {})).stdout).toBe('unread\n');
});

test('a repository inside its own source is recorded as an empty folder', async () => {
  const bench = await Workbench.with({ file: 'x' });
  const inside = await initRepository(new FolderStorage(bench.path('backups')), PASSWORD);
  expect((await bench.backup({}, inside)).figures.files).toBe(1);
  expect(readdirSync(join((await bench.restore({}, inside)).restored, 'backups'))).toEqual([]);
  await expect(bench.backup({ paths: [bench.path('backups')] }, inside)).rejects.toMatchObject({
    code: 'source_unreadable',
  });
});

test('virtual file systems are never entered, and others not with --one-file-system unless they are named', async () => {
  const bench = await Workbench.with({ file: 'x' });
  for (const name of ['proc', 'disk']) mkdirSync(bench.path(name));
  const script =
    'cd "$0" && mount --rbind /proc proc && mount -t tmpfs tmpfs disk && echo y > disk/file && exec "$@"';
  const launcher = ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, bench.source];
  const filesSaved = async (...args: string[]) =>
    JSON.parse((await bench.bkp(['backup', '--json', ...args], { launcher })).stdout).files;

  expect(await filesSaved(bench.source)).toBe(2);
  expect(await filesSaved(bench.source, '--one-file-system')).toBe(1);
  expect(await filesSaved(bench.source, bench.path('disk'), '--one-file-system')).toBe(2);
});
