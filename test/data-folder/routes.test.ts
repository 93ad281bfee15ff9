import { rmSync } from 'node:fs';
import express from 'express';
import { expect, test } from 'vitest';
import { Backups } from '../../plugins/builtin/data-folder/library.js';
import { ADMIN_TOKEN, callAdmin, serveOnLoopback, settled, Site } from '../harness/data-folder.js';
import { until } from '../harness/processes.js';

const mount = (site: Site) => serveOnLoopback(site.backups().routes({ adminToken: ADMIN_TOKEN }));
const RUN = { command: 'run' };

test('serve runs a backup on request, one at a time, and keeps its settings over a restart', async () => {
  const site = await Site.withWorker();
  site.worker.active = { job: 1 };
  const first = await site.serve({ TZ: 'Asia/Tokyo' });
  const settings = { enabled: true, time: '03:30', retention: { mode: 'days', value: 3650 } };
  const changed = await callAdmin(first.url, { command: 'settings', settings });
  expect(changed).toMatchObject({
    status: 200,
    body: { settings, next_run_at: expect.stringContaining('T18:30:00') },
  });

  expect((await callAdmin(first.url, RUN)).status).toBe(202);
  expect(await callAdmin(first.url, RUN)).toMatchObject({
    status: 409,
    body: { error: { code: 'backup_running' } },
  });
  await until(async () => (await callAdmin(first.url)).body.running.phase === 'waiting');
  site.worker.active = null;
  const status = await settled(first.url);
  expect(status).toMatchObject({
    target: site.target,
    archives: { count: 1, bytes: status.last.bytes },
    last: {
      ok: true,
      trigger: 'manual',
      file: site.stored()[0],
      duration_seconds: expect.any(Number),
      error: null,
    },
  });
  const health = await fetch(`${first.url}/api/admin/health`, {
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
  });
  expect(await health.json()).toEqual({ ok: true, backup: status });

  site.worker.active = { job: 2 };
  await callAdmin(first.url, RUN);
  await until(() => site.worker.paused);
  expect(await first.stop('SIGTERM')).toBe(0);
  expect(site.worker.paused).toBe(false);
  expect(first.output()).not.toContain('secret');
  expect((await callAdmin((await site.serve()).url)).body).toMatchObject({
    settings,
    results: { length: 2 },
  });
});

test('serve will not start without a token', async () => {
  expect(await new Site().bkp(['serve'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('BKP_ADMIN_TOKEN'),
  });
});

test('only the admin token opens the API', async () => {
  const site = new Site();
  const url = await mount(site);
  for (const token of ['', 'wrong']) {
    for (const command of [undefined, RUN]) expect((await callAdmin(url, command, token)).status).toBe(401);
  }
  expect((await fetch(`${url}/api/admin/health`)).status).toBe(401);
  expect(site.stored()).toEqual([]);
});

test('with no target, a run is a conflict', async () => {
  const url = await mount(new Site(undefined, { target: '' }));
  expect(await callAdmin(url, RUN)).toMatchObject({ status: 409, body: { error: { code: 'backup_off' } } });
  expect((await callAdmin(url)).body).toMatchObject({ health: 'off', target: null, next_run_at: null });
});

test.each([
  [{ time: '24:00' }, 'time'],
  [{ time: '3:00' }, 'time'],
  [{ enabled: 'yes' }, 'enabled'],
  [{ retention: { mode: 'count', value: 0 } }, 'retention.value'],
  [{ retention: { mode: 'count', value: 366 } }, 'retention.value'],
  [{ retention: { mode: 'days', value: 3651 } }, 'retention.value'],
  [{ target: '/etc' }, 'target'],
  [{ time: 'x'.repeat(20_000) }, 'larger than'],
])('bad settings are refused by name: %#', async (settings, cause) => {
  const answer = await callAdmin(await mount(new Site()), { command: 'settings', settings });
  expect(answer).toMatchObject({ status: 400, body: { error: { message: expect.stringContaining(cause) } } });
});

test.each([
  [{ tagret: '/backup' }, 'tagret'],
  [{ queue: { url: 'http://127.0.0.1:1', pol_seconds: 1 } }, 'pol_seconds'],
  [{ memory: { 'db.json': { uri: 'http://127.0.0.1:1' } } }, 'uri'],
  [{ memory: { '../db.json': () => '' } }, 'relative to the data folder'],
  [{ prefix: '../x' }, 'prefix'],
  [{ exclude: ['[a'] }, '[a'],
])('a bad configuration is refused by name: %j', (config, cause) => {
  expect(() => new Backups({ data: '/data', ...config } as never)).toThrow(cause);
});

test('a failed or overdue backup fails the health check, which needs no token and tells no more', async () => {
  const site = new Site();
  const url = await mount(site);
  const health = async () =>
    fetch(`${url}/health/backup`).then(async (answer) => [answer.status, await answer.json()]);
  await site.backUp();
  expect(await health()).toEqual([200, { health: 'ok' }]);
  site.now = new Date('2027-03-02T15:00:00Z');
  expect(await health()).toEqual([503, { health: 'overdue' }]);
  rmSync(`${site.data}/note.txt`);
  await site.run();
  expect(await health()).toEqual([503, { health: 'failed' }]);
});

test('an Express application mounts the routes under a prefix, behind its own sessions', async () => {
  const routes = new Site()
    .backups()
    .routes<express.Request>({ isAdmin: (request) => request.get('cookie') === 'role=admin' });
  const app = express().use(express.json(), express.urlencoded()).use('/app', routes);
  const url = `${await serveOnLoopback(app.get('/app/own', (_, response) => void response.send('mine')))}/app`;
  const cookie = 'role=admin';
  const post = (type: string, body: string) =>
    fetch(`${url}/api/admin/backup`, { method: 'POST', headers: { cookie, 'content-type': type }, body });

  expect(await (await fetch(`${url}/own`)).text()).toBe('mine');
  expect((await fetch(`${url}/admin/backups`)).status).toBe(403);
  expect((await fetch(`${url}/api/admin/backup`)).status).toBe(403);
  expect((await fetch(`${url}/admin/backups`, { headers: { cookie } })).status).toBe(200);
  // As another site's form would send it.
  expect((await post('application/x-www-form-urlencoded', 'command=run')).status).toBe(400);
  expect((await post('application/json', JSON.stringify(RUN))).status).toBe(202);
});
