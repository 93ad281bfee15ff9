import { readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { GIB } from '../../shared/sizes.js';
import { loaded, pick, useConsole } from '../harness/browser.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { MARKUP } from '../harness/demo-fleet.js';
import { press, rowsOf } from '../harness/page.js';

const site = useConsole({ fleet: true });

const card = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const figure = (page: Page, label: string) => page.locator(`.figure:has(dt:text-is("${label}"))`);
const read = (path: string) => site.rig.api.get<Record<string, unknown>>(`/api/${path}`);

describe('the dashboard', () => {
  test('lists the worst first, with markup as text, and narrows to one customer', async () => {
    const page = await site.open('/');
    await loaded(page);
    const troubled = card(page, 'Needs attention').locator('a[href^="/devices/"]');
    expect(await troubled.allTextContents()).toEqual([`reception ${MARKUP}`, 'x-ray', 'laptop-7']);
    expect(await card(page, 'Running now').textContent()).toContain('26 GB of 41 GB');

    await pick(page, 'Show one customer', 'Acme');
    await expect.poll(() => troubled.allTextContents(), { timeout: 60_000 }).toEqual(['laptop-7']);
    await page.getByRole('link', { name: 'Devices 3' }).waitFor();
  });

  test('shows the saturation date only under 90 days, and in red under 30', async () => {
    // The free space is that of the machine under test, so the answer's date is replaced.
    let saturation = {};
    const page = await site.open('about:blank');
    const usage = await read('storage/usage');
    await page.route('/api/storage/usage*', (route) => route.fulfill({ json: { ...usage, saturation } }));
    const tones = [];
    for (const [days, level] of [
      [29, 'critical'],
      [89, 'warning'],
      [90, 'distant'],
    ]) {
      saturation = { date: '2030-01-01T12:00:00Z', days, level };
      await page.goto('/');
      await figure(page, 'Occupied').waitFor();
      tones.push(await figure(page, 'Full on').evaluateAll((all) => all.map(({ dataset }) => dataset.tone)));
    }
    expect(tones).toEqual([['bad'], ['warning'], []]);
  });
});

describe('customers', () => {
  test('a customer’s own people see only it, and a viewer is offered no change', async () => {
    const { acme, marked } = site.fleet.customers;
    const page = await site.open('/', { as: { role: 'viewer', tenant: acme }, refusals: [404] });
    await loaded(page);
    expect(await page.locator('body').innerText()).not.toMatch(/Harbour|reception|Settings|Import|Free/);

    await page.getByRole('link', { name: 'Customer', exact: true }).click();
    expect((await rowsOf(page, 'Devices, worst first')).map(([name]) => name).sort()).toEqual([
      'files-1',
      'laptop-7',
      'web-1',
    ]);
    await loaded(page);
    expect(await page.getByRole('main').getByRole('button').allTextContents()).toEqual([]);

    await page.goto(`/customers/${marked}?customer=${marked}`);
    await page.getByRole('alert').waitFor();
    expect(await page.locator('body').innerText()).not.toContain('Harbour');
  });

  test('one is added, changed, sampled and retired', async () => {
    const name = `Bakery ${MARKUP}`;
    const page = await site.open('/customers', { refusals: [409] });
    expect((await rowsOf(page, 'Customers'))[0].slice(0, 6)).toEqual([
      'Acme',
      '3',
      '',
      '1 stale',
      'Europe/Paris',
      '646 GB',
    ]);
    await press(page, 'Add a customer');
    await page.getByLabel('Name').fill('Acme');
    await press(page, 'Add');
    expect(await page.getByRole('alert').textContent()).toContain('Acme');
    await page.getByLabel('Name').fill(name);
    await pick(page, 'Time zone', 'Kolkata');
    await press(page, 'Add');
    await page.getByRole('heading', { name, level: 1 }).waitFor();
    const path = `tenants/${page.url().split('/').at(-1)}`;

    await press(page, 'Edit');
    await page.getByLabel('Follow the platform').uncheck();
    await page.getByLabel('Yearly').fill('3');
    await page.getByLabel('Storage quota', { exact: true }).fill('1.5');
    await page.getByLabel('Unit of storage quota').selectOption('TB');
    await press(page, 'Save');
    await card(page, 'Details').getByText('1.5 TB').waitFor();
    expect(await read(path)).toMatchObject({
      name,
      timezone: 'Asia/Kolkata',
      retention: { keep_daily: 14, keep_yearly: 3 },
      storage_quota_bytes: 1.5e12,
    });

    await figure(page, 'Occupied').getByText('Not sampled yet').waitFor();
    await press(page, 'Sample');
    await figure(page, 'Occupied').getByText('0 B').waitFor();

    await press(page, 'Retire');
    await press(page, 'Retire the customer');
    await page.getByRole('button', { name: 'Reinstate' }).waitFor();
    expect((await read(path)).retired_at).not.toBeNull();
  });

  test('they are listed as people sort names, page after page', async () => {
    const names = ['site 2', 'Site 9', 'site 10', 'SITE 11'];
    for (const name of names.toReversed()) await site.rig.api.post('/api/tenants', { name });
    const list = (more = '') =>
      site.rig.api.get<ApiPage<{ name: string }>>(
        `/api/tenants/overview?search=site&sort=name&limit=2${more}`,
      );
    const first = await list();
    const second = await list(`&cursor=${first.next}`);
    expect([...first.items, ...second.items].map(({ name }) => name)).toEqual(names);
    expect(second.next).toBeNull();
  });
});

describe('import', () => {
  test('a file as a spreadsheet saves it is taken, with its errors row by row and its tokens', async () => {
    const tenant = await site.rig.addTenant();
    const lines = [
      'Our machines;;;',
      'Name;Schedule;Staleness hours;Owner',
      'café;0 2 * * *;1,5;Ann',
      ';;;',
      `${MARKUP};/15 * * *;;Bo`,
      '=1+1;;;Cy',
      'till;;soon;Di',
    ];
    const buffer = Buffer.from(lines.join('\r\n'), 'latin1');
    const page = await site.open(`/import?customer=${tenant}`, { refusals: [400] });
    await page
      .getByLabel('File')
      .setInputFiles({ name: 'Devices.CSV', mimeType: 'application/vnd.ms-excel', buffer });
    await page.getByLabel('Make enrolment tokens').check();
    await press(page, 'Import');
    expect(await page.getByRole('alert').textContent()).toMatch(/line 3/i);

    await page.getByLabel('Encoding').selectOption('windows-1252');
    await press(page, 'Import');
    expect(await rowsOf(page, 'Errors')).toEqual([
      ['5', MARKUP, expect.stringContaining('4 were found. The device was added unscheduled.')],
      ['7', 'till', expect.stringContaining('soon')],
    ]);
    await page.getByText('These columns were ignored: Owner').waitFor();
    expect(await read(`devices?tenant=${tenant}&name=café`)).toMatchObject({
      items: [{ schedule: '0 2 * * *', staleness_hours: 1.5 }],
    });

    const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download tokens')]);
    const tokens = parse<{ name: string }>(readFileSync(await download.path()), { columns: true, bom: true });
    expect(tokens.map(({ name }) => name).sort()).toEqual(["'=1+1", MARKUP, 'café']);
  });

  test('a file that was corrected after it was chosen is asked for again', async () => {
    const file = join(site.rig.folder, 'devices.json');
    writeFileSync(file, '[{"name": "till", "schedule": "often"}]');
    utimesSync(file, 1, 1);
    const page = await site.open(`/import?customer=${await site.rig.addTenant()}`);
    await page.getByLabel('File').setInputFiles(file);
    await press(page, 'Import');
    expect(await rowsOf(page, 'Errors')).toHaveLength(1);
    writeFileSync(file, '[{"name": "till", "schedule": "@daily"}]');
    await press(page, 'Import');
    await page.getByText('devices.json has changed or moved since it was chosen.').waitFor();
  });

  test('cells pasted from a spreadsheet add their customers', async () => {
    const page = await site.open('/import');
    await page.getByLabel('Or paste rows').fill('customer\tname\tpaths\nFlorist\tpos-1\t/home|/etc\n');
    await page.getByLabel('Add the customers that are missing').check();
    await press(page, 'Import');
    await page.getByText('Every row was taken.').waitFor();
    expect(await read('devices?name=pos-1')).toMatchObject({
      items: [{ tenant_name: 'Florist', sources: [{ config: { paths: ['/home', '/etc'] } }] }],
    });
  });
});

test('a profile is added and filled in, gives its plan to a device, and is deleted once unused', async () => {
  const name = `Tills ${MARKUP}`;
  // A refresh may cross the deletion.
  const page = await site.open('/profiles', { refusals: [400, 404] });
  await press(page, 'Add a profile');
  await page.getByLabel('Name').fill(name);
  await press(page, 'Add');
  await page.getByRole('heading', { name, level: 1 }).waitFor();
  const tenant = await site.rig.addTenant();
  const device = `devices/${(await site.rig.api.post(`/api/devices?tenant=${tenant}`, { name: 'till', profile: name })).id}`;

  await page.getByLabel('Schedule', { exact: true }).fill('0 0 30 2 *');
  await page.getByLabel('Follow the customer').uncheck();
  await page.getByLabel('Yearly').fill('5');
  await press(page, 'Add source');
  await page.getByLabel('Paths').fill('/srv/till');
  await press(page, 'Save');
  await page.getByRole('alert').getByText('schedule').waitFor();
  await press(page, 'Weekdays');
  await press(page, 'Save');
  await page.getByText('Profile saved.').waitFor();
  expect(await read(device)).toMatchObject({
    schedule: '0 2 * * 1-5',
    sources: [{ plugin: 'files', config: { paths: ['/srv/till'] } }],
    effective_retention: { keep_yearly: 5 },
  });

  await page.getByRole('link', { name: '1 device' }).waitFor();
  await site.rig.api.call('PATCH', `/api/${device}`, { profile: null });
  await page.reload();
  await press(page, 'Delete');
  await press(page, 'Delete the profile');
  expect((await rowsOf(page, 'Profiles')).map((cells) => cells.slice(0, 2))).toEqual([
    [`Servers ${MARKUP}`, 'Acme'],
  ]);
});

test('settings refuse what is unsafe, and save only what was touched', async () => {
  const page = await site.open('/settings', { refusals: [400] });
  await page.getByLabel('Lock floor').fill('400');
  await press(page, 'Save');
  expect(await page.getByRole('alert').textContent()).toContain('90');
  expect(await page.getByLabel('Verification budget', { exact: true }).inputValue()).toBe('20');

  await site.rig.api.call('PATCH', '/api/settings', { max_concurrent_runs: 7 });
  await page.getByLabel('Lock floor').fill('14');
  await page.getByLabel('Default tolerance').fill('');
  await pick(page, 'Time zone', 'Tokyo');
  await press(page, 'Save');
  await page.getByText('Settings saved.').waitFor();
  expect(await read('settings')).toMatchObject({
    timezone: 'Asia/Tokyo',
    default_staleness_hours: null,
    lock_floor_days: 14,
    max_concurrent_runs: 7,
    verify_bytes_per_day: 20 * GIB,
  });
});
