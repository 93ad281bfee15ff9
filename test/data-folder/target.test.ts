import { chmodSync, readdirSync, rmSync, symlinkSync, utimesSync, watch } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readConfig } from '../../agent/data-folder/config-file.js';
import { Site } from '../harness/data-folder.js';
import { until } from '../harness/processes.js';
import { UNPRIVILEGED } from '../harness/workbench.js';

const named = (...days: string[]) => days.map((day) => `circus-${day}-030000.tar.gz`);
const MADE = 'circus-20270301-120001.tar.gz';

function siteHolding(names: string[], retention: { mode: 'count' | 'days'; value: number }) {
  const site = new Site(undefined, { retention });
  site.write(Object.fromEntries(names.map((name) => [name, 'old'])), site.target);
  return site;
}

test('DATA and BACKUP name the folders, and the prefix is "data"', async () => {
  const site = new Site(undefined, { data: undefined, target: undefined, prefix: undefined });
  const { code, stdout } = await site.bkp(['run', '--json'], {
    env: { DATA: site.data, BACKUP: site.target },
  });
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, file: site.stored()[0] });
  expect(site.stored()).toEqual([expect.stringMatching(/^data-\d{8}-\d{6}\.tar\.gz$/)]);
  expect(readdirSync(site.data).sort()).toEqual(['backup.json', 'note.txt']);
});

test.each([{}, { BACKUP: '' }])('with the environment %j, backups are off', async (env) => {
  const { code, stdout } = await new Site(undefined, { target: undefined }).bkp(['run', '--json'], { env });
  expect([code, JSON.parse(stdout).error.code]).toEqual([1, 'backup_off']);
});

test.each(['// hidden-key', '"ping_url": hidden-key', '"time": "03:00" "hidden-key"'])(
  'a configuration with the line %s is refused by its number, and not quoted',
  (line) => {
    const site = new Site({ 'config.json': `{\r\n"prefix": "a",\r\n${line}\r\n}` });
    const config = join(site.data, 'config.json');
    expect(() => readConfig({ config })).toThrow(/config.json is not JSON, from line 3\.$/);
  },
);

test('writability is tested by creating and removing a probe', async () => {
  const site = new Site();
  const seen: unknown[] = [];
  const watcher = watch(site.target, (_, name) => seen.push(name));
  onTestFinished(() => watcher.close());
  await site.backUp();
  await until(() => seen.includes(MADE));
  expect(seen[0]).toBe(`.circus-backup-probe-${process.pid}`);
  expect(site.stored()).toEqual([MADE]);
});

test('a target that cannot be written to fails the run before anything is paused', async () => {
  const site = await Site.withWorker();
  chmodSync(site.target, 0o555);
  const { code, stderr } = await site.bkp(['run'], { launcher: UNPRIVILEGED });
  expect([code, site.worker.actions]).toEqual([1, []]);
  expect(stderr).toContain('cannot be written to');
});

test('a run clears its own leftover parts, and no others', async () => {
  const others = ['circus-staging-20270101-030000.tar.gz.part', 'film.part'];
  const site = siteHolding(['circus-20270101-030000.tar.gz.part', ...others], { mode: 'count', value: 5 });
  await site.backUp();
  expect(site.stored()).toEqual([MADE, ...others]);
});

test('retention keeps the newest by name, and touches nothing but whole names directly in the target', async () => {
  const [oldest, older, newer] = named('20270101', '20270102', '20270103');
  const lookalikes = [
    `${oldest}.bak`,
    `my-${oldest}`,
    'circus-x-20270101-030000.tar.gz',
    ...named('20271399'),
  ];
  const [folder, link] = named('20200101', '20200102');
  const site = siteHolding([oldest, older, newer, ...lookalikes, `${folder}/${oldest}`], {
    mode: 'count',
    value: 2,
  });
  symlinkSync(oldest, join(site.target, link));
  utimesSync(join(site.target, newer), 0, 0);
  expect((await site.backUp()).removed).toEqual([older, oldest]);
  expect(site.stored()).toEqual([MADE, newer, folder, link, ...lookalikes].sort());
});

test('retention by days goes by the time in the name', async () => {
  const site = siteHolding(named('20270222', '20270223'), { mode: 'days', value: 7 });
  await site.backUp();
  expect(site.stored()).toEqual([...named('20270223'), MADE]);
});

test('a clock that leaps years ahead ages no archive, and they go at their usual pace while it stays there', async () => {
  const [older, newer] = named('20270225', '20270228');
  const site = siteHolding([older, newer], { mode: 'days', value: 7 });
  const removedOn = async (day: string) => {
    site.now = new Date(day);
    return (await site.backUp()).removed;
  };
  expect(await removedOn('2040-01-01')).toEqual([]);
  expect(await removedOn('2040-01-02')).toEqual([]);
  expect(await removedOn('2040-01-06')).toEqual([older]);
  expect(await removedOn('2027-03-06')).toEqual([]);
});

test.for<[string, string[], number]>([
  ['monthly', ['20270101', '20270201'], 0],
  ['quarterly', ['20260601', '20260901', '20261201'], 1],
])('archives that are made %s still go by their age', async ([, days, kept]) => {
  const site = siteHolding(named(...days), { mode: 'days', value: 7 });
  await site.backUp();
  expect(site.stored()).toEqual([...named(...days.slice(days.length - kept)), MADE]);
});

test('an archive dated ahead stays, and pushes out neither the one just made nor the others', async () => {
  const site = siteHolding(named('20270227', '20270228', '20990101'), { mode: 'count', value: 2 });
  await site.backUp();
  expect(site.stored()).toEqual([...named('20270228'), MADE, ...named('20990101')]);
});

test('a data folder that has been emptied fails the run and deletes nothing, unless that is allowed', async () => {
  const site = siteHolding(named('20270101', '20270102'), { mode: 'count', value: 1 });
  rmSync(join(site.data, 'note.txt'));
  expect((await site.run()).error?.code).toBe('data_empty');
  expect(site.stored()).toEqual(named('20270101', '20270102'));
  site.config.allow_empty = true;
  expect((await site.backUp()).removed).toHaveLength(2);
});
