import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import {
  ADMIN_TOKEN,
  callAdmin,
  readJson,
  settled,
  Site,
  startServer,
  WORKER_TOKEN,
} from '../harness/data-folder.js';
import { runProgram, until } from '../harness/processes.js';
import { PROJECT, tool } from '../harness/programs.js';
import { scratchFolder } from '../harness/scratch.js';

const READER = join(PROJECT, 'dist/deploy/circus/reader.js');
const SCRAPER = join(PROJECT, 'dist/deploy/circus/scraper.js');
const LISTENING = /port (\d+)/;

async function startCircus(site: Site, data: string) {
  const env = { DATA: data, PORT: '0', SCRAPER_TOKEN_FILE: site.tokenFile('scraper', WORKER_TOKEN) };
  const scraper = await startServer([SCRAPER], { ...env, STEP_MILLISECONDS: '10' }, LISTENING);
  const own = {
    BACKUP: site.target,
    SCRAPER_URL: scraper.url,
    ADMIN_TOKEN_FILE: site.tokenFile('reader', ADMIN_TOKEN),
  };
  const reader = await startServer([READER], { ...env, ...own }, LISTENING);
  const get = async (url: string) =>
    (await fetch(url, { headers: { authorization: `Bearer ${WORKER_TOKEN}` } })).json();
  return {
    reader,
    scraper,
    queue: () => get(`${scraper.url}/api/state`),
    visits: async () => (await get(`${reader.url}/health`)).visits,
  };
}

test('while the example writes without stop, each archive unpacks to a folder on which it starts, queue paused', async () => {
  const site = new Site({});
  const live = await startCircus(site, site.data);
  const token_file = join(site.folder, 'scraper');
  Object.assign(site.config, {
    patch: readJson(PROJECT, 'deploy/circus/data-folder.json').patch,
    queue: { url: live.scraper.url, token_file, poll_seconds: 0.02 },
    memory: { 'db.json': { url: `${live.reader.url}/internal/db`, token_file: join(site.folder, 'reader') } },
    restore_test: { command: [process.execPath, READER] },
  });
  let visiting = true;
  const visitor = (async () => {
    while (visiting) await Promise.all([(await fetch(live.reader.url)).text(), sleep(10)]);
  })();

  const byReader = async () => (
    await callAdmin(live.reader.url, { command: 'run' }),
    (await settled(live.reader.url)).last
  );
  const byCommand = async () => JSON.parse((await site.bkp(['run', '--json'])).stdout);
  let done = 0;
  for (const backUp of [byCommand, byReader]) {
    await until(async () => (await live.queue()).done > done);
    const visits = await until(live.visits);
    const result = await backUp();
    expect(result).toMatchObject({ ok: true, warnings: [] });

    const copy = site.untar(join(site.target, result.file));
    const queue = readJson(copy, 'scraper/queue.json');
    done = queue.done;
    expect(queue).toMatchObject({ paused: true, status: 'paused' });
    expect(readJson(copy, 'scraper/index.json').newest).toBe(done);
    expect(Math.max(...readdirSync(join(copy, 'scraper/pages')).map((name) => parseInt(name)))).toBe(done);
    expect(existsSync(join(copy, 'runtime.json'))).toBe(false);

    const restored = await startCircus(site, copy);
    expect(await restored.visits()).toBeGreaterThanOrEqual(visits);
    expect(await restored.queue()).toMatchObject({ paused: true, active: null, done });
    await Promise.all([restored.reader.stop(), restored.scraper.stop()]);
  }
  visiting = false;
  await visitor;
  expect((await live.queue()).paused).toBe(false);
  expect(JSON.parse((await site.bkp(['restore-test', 'latest', '--json'])).stdout)).toMatchObject({
    healthy: true,
  });
  expect(await (await fetch(`${live.reader.url}/admin/health`)).text()).toContain('href="/admin/backups"');
});

describe('under Compose', () => {
  async function prepare(dotEnv: (folder: string) => string) {
    const folder = scratchFolder();
    for (const name of ['compose.yaml', 'prepare-compose'])
      cpSync(join(PROJECT, 'deploy/circus', name), join(folder, name));
    writeFileSync(join(folder, '.env'), dotEnv(folder));
    const options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder } };
    const again = () => runProgram('./prepare-compose', [], options);
    const prepared = await again();
    const { stdout } = await runProgram(tool('docker-compose'), ['config', '--format', 'json'], options);
    return { folder, prepared, again, ...JSON.parse(stdout) };
  }

  test('BACKUP_PATH is mounted at /backup, never created, and only the reader sees all the data', async () => {
    const nas = scratchFolder();
    const { folder, prepared, services, secrets } = await prepare(
      (here) => `BACKUP_PATH="${nas}"\nSCRAPER_TOKEN_PATH=${here}/own/token`,
    );
    expect(prepared.code).toBe(0);
    expect(services.reader).toMatchObject({ user: '1000:1000', environment: { BACKUP: '/backup' } });
    expect(services.reader.volumes).toMatchObject([
      { target: '/data' },
      { source: nas, target: '/backup', bind: { create_host_path: false } },
    ]);
    expect(services.reader.volumes[1].read_only).toBeUndefined();
    expect(services.scraper.volumes).toMatchObject([{ target: '/data/scraper' }]);
    expect(secrets.scraper.file).toBe(join(folder, 'own/token'));
    expect(statSync(secrets.scraper.file)).toMatchObject({ mode: 0o100600, size: 48 });
  });

  test('with no BACKUP_PATH backups are off, and all that is mounted has been made, once', async () => {
    const { folder, services, secrets, again } = await prepare(() => '');
    expect(services.reader.environment.BACKUP).toBe('');
    expect(services.reader.volumes[1].source).toBe(join(folder, 'backup'));
    for (const { source } of [...services.reader.volumes, ...services.scraper.volumes])
      expect(existsSync(source)).toBe(true);
    const token = readFileSync(join(folder, '.secrets/scraper'), 'utf8');
    await again();
    expect(readFileSync(secrets.scraper.file, 'utf8')).toBe(token);
  });

  test.each([
    ['BACKUP_PATH=./nas', 'does not exist'],
    ['SCRAPER_TOKEN_PATH=./data/token', 'outside the data folder'],
  ])('prepare-compose refuses %s', async (line, cause) => {
    const { folder, prepared } = await prepare(() => line);
    expect(prepared).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
    expect(existsSync(join(folder, 'nas'))).toBe(false);
  });
});
