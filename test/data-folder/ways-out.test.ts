import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, openSync, closeSync, rmSync, statSync, writeSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test } from 'vitest';
import { readJson, serveOnLoopback, Site, WORKER_TOKEN } from '../harness/data-folder.js';
import { childrenOf, isAlive, runProgram, until } from '../harness/processes.js';
import { BKP, PROJECT } from '../harness/programs.js';
import { noise } from '../harness/workbench.js';

/** Holds a run half way through its archive, at a locked database, until `release` is called. */
function blockArchive(site: Site) {
  site.write({ 'a.bin': noise(3 << 20) });
  const database = new DatabaseSync(join(site.data, 'z.db'));
  database.exec('CREATE TABLE t (n); BEGIN EXCLUSIVE');
  return {
    reached: () => until(() => site.stored().some((name) => name.endsWith('.copy.part'))),
    release: () => database.close(),
  };
}

describe('the queue', () => {
  test('is paused with the token, is idle before anything is read, and is resumed', async () => {
    const site = await Site.withWorker();
    site.worker.active = { job: 1 };
    const running = site.backUp();
    await until(() => site.worker.polls > 3);
    expect(site.stored()).toEqual([]);
    expect(site.state().pause).toBeDefined();
    site.write({ 'late.txt': 'the job’s last write' });
    site.worker.active = null;

    const { unpacked, warnings } = await running;
    expect(existsSync(join(unpacked, 'late.txt'))).toBe(true);
    expect(warnings).toEqual([]);
    expect(site.worker.actions).toEqual(['pause', 'resume']);
    expect(site.state().pause).toBeUndefined();
  });

  test('that was paused already is still waited for, and stays paused', async () => {
    const site = await Site.withWorker();
    Object.assign(site.worker, { paused: true, active: { job: 1 } });
    const running = site.backUp();
    await until(() => site.worker.polls > 3);
    expect(site.stored()).toEqual([]);
    site.worker.active = null;
    await running;
    expect(site.worker).toMatchObject({ paused: true, actions: [] });
  });

  test('of an unreachable worker earns a warning, and the backup goes on', async () => {
    const site = await Site.withWorker();
    site.worker.faults.state = 'hang up';
    expect((await site.backUp()).warnings).toEqual([expect.stringContaining('The worker is unreachable')]);
    expect(site.worker.actions).toEqual([]);
  });

  test.each([
    ['state', 401],
    ['state', 302],
    ['pause', 500],
  ])('of a worker that answers %s with %i fails the run', async (action, status) => {
    const site = await Site.withWorker();
    site.worker.faults = { [action]: status, resume: 409 };
    const result = await site.run();
    expect(result).toMatchObject({ ok: false, error: { code: 'request_refused' }, warnings: [] });
    expect(JSON.stringify([result, site.logged])).not.toContain(WORKER_TOKEN);
    expect([site.stored(), site.worker.paused, site.state().pause]).toEqual([[], false, undefined]);
  });

  test('that is never idle fails the run with no file, and is resumed', async () => {
    const site = await Site.withWorker();
    site.config.queue!.timeout_seconds = 0.1;
    site.worker.active = { job: 1 };
    expect(await site.run()).toMatchObject({ ok: false, error: { code: 'worker_never_idle' } });
    expect([site.stored(), site.worker.paused]).toEqual([[], false]);
  });

  test.each([
    ['deleted', (site: Site) => rmSync(join(site.data, 'backup.json'))],
    ['spoiled', (site: Site) => site.write({ 'backup.json': '{' })],
  ])('is resumed although backup.json, with its note, is %s during the run', async (_, spoil) => {
    const site = await Site.withWorker();
    site.worker.onAction = (action) => action === 'pause' && spoil(site);
    await site.run();
    expect(site.worker.actions).toEqual(['pause', 'resume']);
  });

  test('is paused also on a port that browsers, and so fetch, refuse', async () => {
    const site = await Site.withWorker();
    const ports = [6566, 6665, 6669, 10_080];
    site.config.queue!.url = await Promise.any(
      ports.map((port) => serveOnLoopback(site.worker.listener, port)),
    );
    expect((await site.backUp()).warnings).toEqual([]);
    expect(site.worker.actions).toEqual(['pause', 'resume']);
  });

  test('that someone resumes during the backup earns a warning', async () => {
    const site = await Site.withWorker();
    site.config.memory = { 'db.json': () => ((site.worker.paused = false), {}) };
    expect((await site.backUp()).warnings).toEqual([expect.stringContaining('resumed during the backup')]);
  });

  test.each([
    ['start', (site: Site) => site.backups().start()],
    ['run', (site: Site) => site.run()],
    ['run, even one with no target', (site: Site) => (rmSync(site.target, { recursive: true }), site.run())],
  ])('that refuses three resumes earns a warning, and is resumed by the next %s', async (_, next) => {
    const site = await Site.withWorker();
    site.worker.faults.resume = 500;
    const { warnings } = await site.backUp();
    expect(warnings).toEqual([
      expect.stringContaining(`by hand, POST {"action":"resume"} to ${site.config.queue!.url}/api/control`),
    ]);
    expect(site.worker.actions).toEqual(['pause', 'resume', 'resume', 'resume']);
    expect(await site.backups().status()).toMatchObject({ health: 'failed', resume_pending: true });

    site.worker.faults = {};
    await next(site);
    expect([site.worker.paused, site.state().pause]).toEqual([false, undefined]);
    expect(site.logged.join()).not.toContain('interrupted');
  });

  test('of another application is driven by its own routes, fields and bodies', async () => {
    const calls: string[] = [];
    const url = await serveOnLoopback(async (request, response) => {
      if (request.method === 'POST') calls.push(`${request.url} ${await request.toArray()}`);
      response.end(JSON.stringify({ queue: { held: calls.length === 1, jobs: [] } }));
    });
    const fields = { state_path: '/status', paused_field: 'queue.held', active_field: 'queue.jobs' };
    const actions = {
      pause_path: '/hold',
      pause_body: { why: 'backup' },
      resume_path: '/go',
      resume_body: {},
    };
    await new Site(undefined, { queue: { url, ...fields, ...actions } }).backUp();
    expect(calls).toEqual(['/hold {"why":"backup"}', '/go {}']);
    expect((await new Site(undefined, { queue: { url } }).run()).error?.code).toBe('worker_state_invalid');
  });
});

describe('no bad archive gets the final name, and the queue runs again, when', () => {
  test('the target is missing, which is not created', async () => {
    const site = await Site.withWorker();
    rmSync(site.target, { recursive: true });
    expect((await site.run()).error?.code).toBe('target_missing');
    expect([existsSync(site.target), site.worker.actions]).toEqual([false, []]);
  });

  test('the target takes no more bytes', async () => {
    const site = await Site.withWorker({ 'big.bin': noise(4 << 20) });
    const { code, stderr } = await site.bkp(['run'], { launcher: ['prlimit', '--fsize=1500000'] });
    expect([code, site.stored(), site.worker.actions]).toEqual([1, [], ['pause', 'resume']]);
    expect(stderr).toContain(`The backup folder ${site.target} cannot be written to`);
  });

  test('the .part is corrupted before it is read back', async () => {
    const site = await Site.withWorker({ '0.bin': noise((2 * availableParallelism() + 4) << 20) });
    const block = blockArchive(site);
    const running = site.run();
    await block.reached();
    const part = join(
      site.target,
      site.stored().find((name) => name.endsWith('.tar.gz.part'))!,
    );
    expect(statSync(part).size).toBeGreaterThan(1000);
    const fd = openSync(part, 'r+');
    writeSync(fd, 'rot', 900);
    closeSync(fd);
    block.release();
    expect((await running).error?.code).toBe('archive_unverified');
    expect([site.stored(), site.worker.paused]).toEqual([[], false]);
  });

  test('the command is told to stop', async () => {
    const site = await Site.withWorker();
    const block = blockArchive(site);
    const child = spawn(process.execPath, [BKP, 'data-folder', 'run', '-c', site.configFile()]);
    await block.reached();
    child.kill('SIGTERM');
    expect((await once(child, 'exit'))[0]).toBe(1);
    block.release();
    expect([site.stored(), site.worker.paused]).toEqual([[], false]);
    expect(site.state().results).toMatchObject([{ error: { code: 'interrupted' } }]);
  });
});

describe('after kill -9', () => {
  async function expectRepaired(site: Site, archives: number) {
    await site.backups().start();
    expect(site.worker.paused).toBe(false);
    expect(site.state().results).toMatchObject([{ ok: false, error: { code: 'interrupted' } }]);
    const named = site.stored().filter((name) => name.endsWith('.tar.gz'));
    expect(named).toHaveLength(archives);
    for (const name of named)
      expect(readJson(site.untar(join(site.target, name)), '.circus-backup.json').format).toBe(1);

    await site.backUp();
    expect(site.stored()).toHaveLength(archives + 1);
    expect(site.worker.paused).toBe(false);
  }

  function dieIn(phase: string, site: Site) {
    const program = `import { Backups } from 'bkp/data-folder';
      const onProgress = ({ phase }) => phase === '${phase}' && process.kill(process.pid, 'SIGKILL');
      await new Backups(${JSON.stringify(site.config)}, { onProgress }).run();`;
    return runProgram(process.execPath, ['--input-type=module', '--eval', program], { cwd: PROJECT });
  }

  test.each([
    ['pausing', false, 0],
    ['waiting', true, 0],
    ['archiving', true, 0],
    ['verifying', true, 0],
    ['resuming', true, 1],
    ['retention', false, 1],
  ])('in the phase %s, the next start repairs all', async (phase, paused, archives) => {
    const site = await Site.withWorker();
    expect((await dieIn(phase, site)).code).toBeNull();
    expect(site.worker.paused).toBe(paused);
    await expectRepaired(site, archives);
  });

  test('a queue that a person had paused stays paused', async () => {
    const site = await Site.withWorker();
    site.worker.paused = true;
    await dieIn('archiving', site);
    await site.backups().start();
    expect(site.worker).toMatchObject({ paused: true, actions: [] });
  });

  test('before the worker has answered the pause, that pause is undone', async () => {
    const site = await Site.withWorker();
    const child = spawn(process.execPath, [BKP, 'data-folder', 'run', '-c', site.configFile()]);
    const exited = once(child, 'exit');
    site.worker.onAction = (action) => action === 'pause' && child.kill('SIGKILL') && exited;
    await exited;
    expect(site.worker.paused).toBe(true);
    await expectRepaired(site, 0);
  });

  test('with half an archive written, no process stays and the next run clears it', async () => {
    const site = await Site.withWorker();
    const block = blockArchive(site);
    const child = spawn(process.execPath, [BKP, 'data-folder', 'run', '-c', site.configFile()]);
    await block.reached();
    await expect(site.run()).rejects.toMatchObject({ code: 'backup_running' });
    const [packer] = childrenOf(child.pid!);
    child.kill('SIGKILL');
    await once(child, 'exit');
    block.release();
    await until(() => !isAlive(packer));
    expect(site.stored().join()).toContain('.tar.gz.part');
    await expectRepaired(site, 0);
  });
});
