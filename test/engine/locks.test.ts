import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { sealDocument, storeDocument } from '../../shared/repository/documents.js';
import { RepositoryLock } from '../../shared/repository/lock.js';
import { initRepository, openRepository } from '../../shared/repository/repository.js';
import { listSnapshots } from '../../shared/repository/snapshots.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { withHooks } from '../harness/faulty-storage.js';
import { runProgram, until } from '../harness/processes.js';
import { BKP, tool } from '../harness/programs.js';
import { noise, PASSWORD, Workbench } from '../harness/workbench.js';

const MIB = 1 << 20;

function plantLock(bench: Workbench, lock: object) {
  const document = { time: new Date(), exclusive: true, hostname: 'elsewhere', pid: 1, ...lock };
  return storeDocument(bench.repository, 'locks', sealDocument(bench.repository, document));
}

/** A backup that has stored a pack, and now waits for more input. */
async function startEndlessBackup(bench: Workbench, data: Buffer) {
  const child = spawn(process.execPath, [BKP, 'backup', '--stdin'], { env: bench.env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const packs = bench.stored('data').length;
  child.stdin.on('error', () => undefined).write(data);
  await until(() => bench.stored('data').length > packs);
  return child;
}

test('restic does not prune while bkp holds its lock', async () => {
  const bench = await Workbench.with();
  const lock = await RepositoryLock.take(bench.repository);
  expect(await runProgram(tool('restic'), ['--no-cache', 'prune'], { env: bench.env })).toMatchObject({
    code: 11,
  });
  await lock.release();
  await bench.restic('prune');
});

test('a live exclusive lock stops a backup, and a stale one does not', async () => {
  const bench = await Workbench.with({ file: 'x' });
  await plantLock(bench, { time: new Date(Date.now() - 31 * 60_000) });
  await plantLock(bench, { hostname: hostname(), pid: 2 ** 22 + 1 });
  await bench.backup();
  expect(bench.stored('locks')).toEqual([]);

  await plantLock(bench, {});
  await expect(bench.backup()).rejects.toMatchObject({
    code: 'repository_locked',
    message: expect.stringContaining('elsewhere'),
  });
  expect(bench.stored('locks')).toHaveLength(1);
});

test('a lock from before a power cut stops nothing, though its process id is in use again', async () => {
  const bench = await Workbench.with({ file: 'x' });
  const time = new Date(Date.now() - (uptime() + 60) * 1000);
  const earlier = { hostname: hostname(), pid: process.pid, bkp_boot: 'an earlier one', time };
  // One that is merely stale would stay, since it is in nobody's way.
  await plantLock(bench, { ...earlier, exclusive: false });
  const lock = await RepositoryLock.take(bench.repository);
  await expect(RepositoryLock.take(bench.repository, { exclusive: true })).rejects.toMatchObject({
    code: 'repository_locked',
  });
  await lock.release();
  expect(bench.stored('locks')).toEqual([]);
});

test('a live lock of another machine with the same name is heeded', async () => {
  const bench = await Workbench.with();
  await plantLock(bench, { hostname: hostname(), bkp_boot: 'another machine’s' });
  await expect(RepositoryLock.take(bench.repository)).rejects.toMatchObject({ code: 'repository_locked' });
});

test('an empty lock file, as a cut upload leaves, stops nothing; a garbled one says what to do', async () => {
  const bench = await Workbench.with({ file: 'x' });
  await bench.repository.storage.create(`locks/${'a'.repeat(64)}`, Buffer.alloc(0));
  await bench.backup();

  const garbled = `locks/${'b'.repeat(64)}`;
  await bench.repository.storage.create(garbled, noise(100));
  await expect(bench.backup()).rejects.toThrow(`delete ${garbled}`);
  expect(await bench.json('check')).toMatchObject({ ok: true });
});

test('a backup whose lock was removed, as after a long sleep, saves no snapshot', async () => {
  const bench = await Workbench.with({ file: 'x' });
  const sleeper = withHooks(bench.repository, {
    create: (key) => key.startsWith('data') && bench.stored('locks').forEach((lock) => rmSync(lock)),
  });
  await expect(bench.backup({}, sleeper)).rejects.toMatchObject({ code: 'lock_lapsed' });
  expect(await listSnapshots(bench.repository)).toEqual([]);
});

test('after kill -9 the next backup clears the lock and reuses what was stored', async () => {
  const data = noise(40 * MIB);
  const bench = await Workbench.with({ data });
  const child = await startEndlessBackup(bench, data);
  child.kill('SIGKILL');
  await once(child, 'exit');

  expect((await bench.backup()).figures.bytesStored).toBeLessThan(25 * MIB);
  expect(bench.stored('locks')).toEqual([]);
  await bench.expectRestoresSource();
  expect(await bench.restic('check', '--read-data')).toContain('no errors were found');
});

test('Ctrl-C ends a backup with no snapshot and no lock', async () => {
  const bench = await Workbench.with();
  const child = await startEndlessBackup(bench, noise(40 * MIB));
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([1, null]);
  expect([...bench.stored('locks'), ...bench.stored('snapshots')]).toEqual([]);
});

test('backups side by side both restore, and index no pack twice', async () => {
  const data = noise(40 * MIB);
  const bench = await Workbench.with({ data });
  const child = await startEndlessBackup(bench, data);
  await bench.backup();
  child.stdin.end();
  expect(await once(child, 'exit')).toEqual([0, null]);

  await bench.expectRestoresSource();
  expect(await bench.restic('check', '--read-data')).not.toContain('several indexes');
});

test('a managed repository is read without a trace, and never written', async () => {
  const bench = new Workbench({ file: 'x' });
  await initRepository(new FolderStorage(bench.repo), PASSWORD, { managed: true });
  expect(await bench.bkp(['backup', bench.source])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('managed'),
  });
  expect(await bench.json('check')).toMatchObject({ ok: true });
  expect(bench.stored('')).toEqual(bench.stored('keys'));
});

test('an init that was cut short can be run again, but none is made over backups that lost their config', async () => {
  const bench = await Workbench.with({ file: 'x' });
  const { storage, key } = bench.repository;
  await storage.remove('config');
  const repository = await initRepository(storage, PASSWORD);
  expect(repository.key).toEqual(key);

  await bench.backup({}, repository);
  await storage.remove('config');
  await expect(initRepository(storage, PASSWORD)).rejects.toMatchObject({ code: 'repository_exists' });
});

test.for([false, true])(
  'of two racing inits one wins, and its repository opens (managed: %s)',
  async (managed) => {
    const storage = new FolderStorage(new Workbench().repo);
    const outcomes = await Promise.allSettled(
      [1, 2].map(() => initRepository(storage, PASSWORD, { managed })),
    );
    expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { code: 'repository_exists' } },
    ]);
    const winner = outcomes.find((outcome) => outcome.status === 'fulfilled')!.value;
    expect((await openRepository(storage, PASSWORD)).id).toBe(winner.id);
  },
);
