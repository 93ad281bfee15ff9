import { chownSync, rmSync, statSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import type { Backups } from '../../plugins/builtin/data-folder/library.js';
import { nextRunAfter } from '../../plugins/builtin/data-folder/service/schedule.js';
import { serveOnLoopback, Site } from '../harness/data-folder.js';
import { runProgram, until } from '../harness/processes.js';
import { PROJECT } from '../harness/programs.js';
import { IS_ROOT } from '../harness/workbench.js';

beforeEach(() => void vi.stubEnv('TZ', 'Europe/Paris'));
afterEach(() => void vi.unstubAllEnvs());

function idleStatus(backups: Backups) {
  return until(async () => {
    const status = await backups.status();
    return status.running === null && status;
  });
}

async function tickAt(time: string, site: Site, backups: Backups) {
  site.now = new Date(time);
  await backups.tick();
  return idleStatus(backups);
}

test('at first the daily run is on, at 03:00 in the process’s zone, and 14 archives are kept', async () => {
  const backups = new Site().backups();
  await backups.start();
  expect(await backups.status()).toMatchObject({
    settings: { enabled: true, time: '03:00', retention: { mode: 'count', value: 14 } },
    time_zone: 'Europe/Paris',
    next_run_at: '2027-03-02T02:00:00.000Z',
    health: 'pending',
    running: null,
  });
});

test.each(['Europe/Paris', 'America/Santiago', 'Australia/Lord_Howe'])(
  'each day of a year in %s has one run, also when the clocks change',
  (zone) => {
    vi.stubEnv('TZ', zone);
    for (const time of ['00:00', '01:45', '02:15', '02:30', '03:00', '23:30']) {
      const days: string[] = [];
      for (let run = new Date(2026, 11, 31, 23, 59); (run = nextRunAfter(run, time)).getFullYear() === 2027;)
        days.push(run.toDateString());
      expect([days.length, new Set(days).size], time).toEqual([365, 365]);
    }
  },
);

test('the daily run is made once, also in the hour that the clocks repeat, and not when it is off', async () => {
  const site = new Site(undefined, { time: '02:30' });
  site.now = new Date('2027-10-30T12:00:00Z');
  const backups = site.backups();
  await backups.start();
  expect((await tickAt('2027-10-31T00:29:59Z', site, backups)).results).toEqual([]);
  expect((await tickAt('2027-10-31T00:30:01Z', site, backups)).results).toMatchObject([
    { ok: true, trigger: 'scheduled' },
  ]);
  expect(await tickAt('2027-10-31T01:30:01Z', site, backups)).toMatchObject({
    results: { length: 1 },
    next_run_at: '2027-11-01T01:30:00.000Z',
  });

  await backups.changeSettings({ enabled: false });
  expect(await tickAt('2027-11-05T01:30:01Z', site, backups)).toMatchObject({
    results: { length: 1 },
    next_run_at: null,
    health: 'ok',
  });
});

test.each([
  ['within 24 hours is made up', '2027-03-03T01:59:00Z', [{ ok: true, trigger: 'catch-up' }], 'ok'],
  ['earlier is ignored, and shows as overdue', '2027-03-09T12:00:00Z', [], 'overdue'],
])('a run that fell due %s', async (_, restart, results, health) => {
  const site = new Site();
  const before = site.backups();
  await before.start();
  await before.stop();
  site.now = new Date(restart);
  const after = site.backups();
  await after.start();
  const status = await idleStatus(after);
  expect(status).toMatchObject({ results, health });
  expect(new Date(status.next_run_at!) > site.now).toBe(true);
});

test('a resume that failed is tried again without waiting for the next run', async () => {
  const site = await Site.withWorker();
  const backups = site.backups();
  await backups.start();
  site.worker.faults.resume = 'hang up';
  await backups.run();
  site.worker.faults = {};
  expect(await tickAt('2027-03-01T12:01:00Z', site, backups)).toMatchObject({ health: 'ok' });
  expect(site.worker.paused).toBe(false);
});

test('backup.json keeps the last 10 results, and belongs to the data folder’s owner', async () => {
  const site = new Site();
  chownSync(site.data, IS_ROOT ? 1000 : -1, -1);
  rmSync(site.target, { recursive: true });
  for (let run = 0; run < 12; run++) await site.run();
  const times = site.state().results.map(({ time }: { time: string }) => time.slice(17, 19));
  expect(times).toEqual(['12', '11', '10', '09', '08', '07', '06', '05', '04', '03']);
  expect(statSync(`${site.data}/backup.json`).uid).toBe(statSync(site.data).uid);
});

test('processes that write backup.json at once lose none of each other’s changes', async () => {
  const site = new Site();
  const script = `
    import { Backups } from 'bkp/data-folder';
    const [data, setting] = process.argv.slice(1);
    const backups = new Backups({ data, target: '' });
    for (let value = 10; value < 60; value++) {
      const mine = setting === 'time' ? '03:' + value : { mode: 'days', value };
      await backups.changeSettings({ [setting]: mine });
      await new Promise((resolve) => setTimeout(resolve, value % 3));
      const found = (await backups.status()).settings[setting];
      if (JSON.stringify(found) !== JSON.stringify(mine)) throw new Error('a change was lost');
    }`;
  const write = (setting: string) =>
    runProgram(process.execPath, ['--input-type=module', '-e', script, site.data, setting], { cwd: PROJECT });
  const writers = await Promise.all([write('time'), write('retention')]);
  expect(writers.map(({ stderr }) => stderr)).toEqual(['', '']);
  expect(site.state().settings).toMatchObject({ time: '03:59', retention: { value: 59 } });
});

test('each result goes to the ping URL, and a ping that fails is a warning that keeps the URL secret', async () => {
  const pings: unknown[] = [];
  const url = await serveOnLoopback(async (request, response) => {
    pings.push([request.url, await json(request)]);
    response.writeHead(pings.length === 1 ? 200 : 500).end();
  });
  const site = new Site(undefined, { ping_url: `${url}/hidden-key` });
  const { file } = await site.backUp();
  rmSync(site.target, { recursive: true });
  const { warnings } = await site.run();
  expect(pings).toMatchObject([
    ['/hidden-key', { ok: true, file }],
    ['/hidden-key/fail', { ok: false, error: { code: 'target_missing' } }],
  ]);
  expect(warnings).toEqual([expect.stringContaining('The ping was not delivered')]);
  expect(JSON.stringify([site.state(), site.logged])).not.toContain('hidden-key');
});
