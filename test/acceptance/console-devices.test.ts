import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import type { DeviceView } from '../../coordinator/api/routes/device-view.js';
import { MasterKey } from '../../coordinator/keys/master-key.js';
import { revealedConfig } from '../../coordinator/sources/secrets.js';
import { SECOND } from '../../shared/clock.js';
import { loaded, useConsole } from '../harness/browser.js';
import { MARKUP } from '../harness/demo-fleet.js';
import { press, rowsOf } from '../harness/page.js';
import { checkPage } from '../harness/screen-check.js';
import { holdOn, repositoryWith } from '../harness/troubles.js';

const site = useConsole({ fleet: true });
const { rig } = site;

const PATIENT = { timeout: 60_000 };

const read = (id: string) => rig.api.get<DeviceView>(`/api/devices/${id}`);
const tab = (page: Page, name: string) => page.getByRole('tab', { name }).click();
const firstCells = async (page: Page, table: string) => (await rowsOf(page, table)).map(([first]) => first);

async function save(page: Page) {
  const answered = page.waitForResponse((response) => response.request().method() === 'PATCH');
  await press(page, 'Save');
  expect((await answered).status()).toBe(200);
  await page.getByText('Saved.').waitFor();
  await press(page, 'Dismiss');
}

test('the list is searched, filtered and paged by the coordinator', async () => {
  const tenant = await rig.addTenant();
  const names = Array.from({ length: 51 }, (_, number) => `till-${100 + number}`);
  await rig.api.post(
    `/api/devices/import?tenant=${tenant}`,
    names.map((name) => ({ name })),
  );
  const page = await site.open(`/devices?customer=${tenant}&sort=name`);
  expect(await firstCells(page, 'Devices')).toEqual(names.slice(0, 50));
  await press(page, 'Next');
  await expect.poll(() => firstCells(page, 'Devices'), PATIENT).toEqual(['till-150']);
  await page.getByLabel('Search devices').fill(' LL-107 ');
  await expect.poll(() => firstCells(page, 'Devices'), PATIENT).toEqual(['till-107']);
  await page.getByLabel('State').selectOption('Stale (0)');
  await page.getByText('No device matches').waitFor();
});

test('the schedule editor gives a refusal’s reason, the runs in four zones, and a projection', async () => {
  await rig.api.call('PATCH', '/api/settings', { timezone: 'Asia/Tokyo' });
  const page = await site.open('/schedules?search=web-1', {
    timezoneId: 'America/New_York',
    refusals: [400],
  });
  await press(page, 'Edit the schedule of web-1');
  await page.getByLabel('Follow the profile').uncheck();
  const expression = page.getByRole('textbox', { name: 'Schedule' });
  await expression.fill('/15 * * *');
  await page.getByText(/\b4\b/).and(page.locator('[data-tone=bad]')).waitFor();
  expect(await page.getByRole('table', { name: 'Coming runs' }).count()).toBe(0);

  await expression.fill('0  2 * * MON');
  await page.getByText('a median interval of 168 h. The tolerance deduced from that is 258 h').waitFor();
  const threeTimes = (time: RegExp) => Array<unknown>(3).fill(expect.stringMatching(time));
  expect(await rowsOf(page, 'Coming runs')).toEqual([
    ['UTC', ...threeTimes(/^Monday 02:00/)],
    ['Platform Asia/Tokyo', ...threeTimes(/^Monday 11:00/)],
    [
      'Customer Europe/ParisDaylight saving: 03:00 in winter, 04:00 in summer',
      ...threeTimes(/^Monday 0[34]:00/),
    ],
    [
      'You America/New_YorkDaylight saving: 21:00 in winter, 22:00 in summer',
      ...threeTimes(/^Sunday 2[12]:00/),
    ],
  ]);
  await page.getByText('Raw, 12 months').waitFor();
  await checkPage(page, 'schedule-dialog');
  await page.getByLabel('Tolerance').fill('0.5');
  await save(page);
  const { compliant } = site.fleet.devices;
  expect(await read(compliant)).toMatchObject({
    schedule_description: expect.stringContaining('Monday'),
    tolerance_hours: 0.5,
  });

  await page.getByRole('cell', { name: '30 min' }).waitFor();
  await press(page, 'Edit the schedule of web-1');
  await page.getByLabel('Follow the profile').check();
  await page.getByLabel('Tolerance').clear();
  await save(page);
  expect(await read(compliant)).toMatchObject({ schedule: '0 2 * * *', tolerance_hours: 42 });
});

describe('source forms', () => {
  async function configsOf(_id: string) {
    const { sources } = (await rig.context.db.devices.findOne({ _id }))!;
    const key = new MasterKey(rig.masterKey);
    return sources.map((source) => JSON.parse(revealedConfig(key, source)) as unknown);
  }

  test('never show a secret again, and keep it until it is cleared', async () => {
    const id = await rig.addDevice({ sources: [] });
    const page = await site.open(`/devices/${id}?tab=sources`, { permissions: ['clipboard-write'] });
    const password = page.getByLabel('Password', { exact: true });
    await press(page, 'Add source');
    await page.getByLabel('Plugin').selectOption('postgres');
    await password.fill(' hunter2 ');
    await save(page);
    await page.getByPlaceholder('Set, and never shown').waitFor();
    expect(await page.content()).not.toContain('hunter2');

    await page.getByLabel('Source name').fill('ledger');
    await page.getByLabel('Port').fill('5433');
    await save(page);
    expect(await configsOf(id)).toEqual([{ password: ' hunter2 ', port: 5433 }]);

    await press(page, 'Clear Password');
    await page.evaluate(() => navigator.clipboard.writeText('two\nlines\n'));
    await password.press('Control+V');
    await save(page);
    expect(await configsOf(id)).toEqual([{ password: 'two\nlines\n', port: 5433 }]);
  });

  test('change only what was edited, however deep, and refuse what cannot be saved as typed', async () => {
    const id = await rig.addDevice();
    const files = { paths: ['/ends in a space ', '/two\nlines'], secrets: { SECRET_A: 'a' } };
    const folder = {
      data: '/data',
      target: '/backup',
      queue: { url: 'http://127.0.0.1:1' },
      patch: { 'queue.json': { paused: true } },
    };
    const sources = [
      { name: 'gone', plugin: 'files', config: { paths: ['/gone'] } },
      { name: 'odd', plugin: 'files', config: files },
      { name: 'app', plugin: 'data-folder', config: folder },
    ];
    await rig.api.call('PATCH', `/api/devices/${id}`, { sources });
    const page = await site.open(`/devices/${id}?tab=sources`);
    await press(page, 'Remove source 1');
    const app = page.getByRole('group', { name: 'source 2' });
    await app.getByText('More settings').last().click();
    await app.getByLabel('Exclude').clear();
    await app.getByLabel('Symlinks').selectOption('keep');
    const patched = app.getByRole('group', { name: 'Patch' }).getByLabel('Value');
    await patched.fill('paused');
    expect(await page.locator('main form').evaluate((form: HTMLFormElement) => form.checkValidity())).toBe(
      false,
    );
    await checkPage(page, 'source-forms');
    await patched.fill('"paused"');
    await save(page);
    const patch = { 'queue.json': { paused: 'paused' } };
    expect(await configsOf(id)).toEqual([files, { ...folder, patch, exclude: [], symlinks: 'keep' }]);
  });
});

describe('a device’s page', () => {
  test('leads to the run that failed, takes an acknowledgement, and runs and cancels', async () => {
    const { failing, neverBackedUp } = site.fleet.devices;
    const page = await site.open(`/devices/${failing}`, { as: { role: 'operator' } });
    await page.getByRole('link', { name: 'See the run' }).click();
    await page.getByRole('region', { name: 'Log' }).getByText(`/home/${MARKUP} is missing.`).waitFor();
    await checkPage(page, 'run-dialog');
    await press(page, 'Close');

    await page.getByRole('button', { name: ': 1 failed' }).click();
    await page.keyboard.press('ArrowLeft');
    await page.keyboard.press('Enter');
    await page.getByText('No run ended on that day').waitFor();

    await press(page, 'Acknowledge');
    await page.getByLabel('Note').fill(MARKUP);
    await press(page, 'Acknowledge');
    await page.getByText('Acknowledged by Tester').filter({ hasText: MARKUP }).waitFor();
    await press(page, 'Withdraw');
    await page.getByText('Acknowledged by').waitFor({ state: 'detached' });

    await page.goto(`/devices/${neverBackedUp}`);
    await press(page, 'Run now');
    await page.getByText('It waits for an agent to be enrolled.').waitFor();
    await press(page, 'Cancel backup');
    await page.getByRole('button', { name: '1 canceled' }).waitFor();
  });

  test('previews a retention before it is saved, and honours a pin', async () => {
    const { devices, snapshots } = site.fleet;
    const page = await site.open(`/devices/${devices.compliant}?tab=retention`);
    async function keepOnlyTheLatest() {
      await page.getByLabel('Follow its profile').uncheck();
      for (const rule of ['Daily', 'Weekly', 'Monthly']) await page.getByLabel(rule).clear();
      await page.getByLabel('Latest').fill('1');
    }
    await keepOnlyTheLatest();
    await page.getByText('1 latest keeps 1 of 2 snapshots.').waitFor();
    expect((await read(devices.compliant)).retention).toBeNull();

    await tab(page, 'Snapshots');
    await press(page, `Pin ${snapshots[0].slice(0, 8)}`);
    await page.getByText('Pinned').waitFor();
    await tab(page, 'Retention');
    await keepOnlyTheLatest();
    await page.getByText('1 latest keeps 2 of 2 snapshots.').waitFor();
    await save(page);
    expect((await read(devices.compliant)).retention).toMatchObject({ keep_last: 1, keep_daily: 0 });
  });

  test('shows its quota, and changes it', async () => {
    const id = site.fleet.devices.neverBackedUp;
    const page = await site.open(`/devices/${id}?tab=retention`);
    await page.getByText('0 B of 10 TB').waitFor();
    await press(page, 'Change quota');
    const dialog = page.getByRole('dialog');
    await dialog.getByLabel('Space', { exact: true }).fill('500');
    await dialog.getByRole('button', { name: 'Save' }).click();
    await page.getByText('0 B of 500 GB').waitFor();
    expect(await rig.api.get(`/api/devices/${id}/quota`)).toMatchObject({ quota_bytes: 500e9 });
  });

  test('names the last good snapshot of an anomaly, and clears its hold', async () => {
    const id = await repositoryWith(rig, rig.tenant, { anomalies: [holdOn(rig, 'home')] });
    const page = await site.open(`/devices/${id}`);
    await page.getByRole('link', { name: 'aaaaaaaa' }).waitFor();
    await press(page, 'Clear the hold');
    await press(page, 'Clear the hold');
    await page.getByText('looks encrypted').waitFor({ state: 'detached' });
    expect((await read(id)).anomalies).toEqual([]);
  });

  test('takes it through verifying, replacing, releasing, retiring, purging and reinstating', async () => {
    const { agent } = await rig.backedUpAgent();
    const { id, name } = await read(agent.deviceId);
    rig.clock.advance(SECOND);
    const page = await site.open(`/devices/${id}`);
    await Promise.all([page.waitForResponse(`**/${id}/verify`), press(page, 'Verify now')]);
    await page.getByText('A drill restored 1 file').waitFor();

    await tab(page, 'Manage');
    await press(page, 'Replace');
    await press(page, 'Replace the machine');
    await page.getByText('Waiting for the new agent.').waitFor();
    await page.getByLabel('Allow restores').check();
    await page.getByText("| bkp enroll --allow-restore '/home' && bkp agent").waitFor();
    await checkPage(page, 'enrol-dialog');
    await press(page, 'Close');
    await press(page, 'Release');
    await press(page, 'Release');
    await page.getByText('Its backups are held').waitFor({ state: 'detached' });
    expect(await read(id)).toMatchObject({ agent_id: null, backups_held_at: null });

    await press(page, 'Retire');
    await press(page, 'Retire the device');
    await press(page, 'Purge');
    await page.getByLabel('Type the device’s name').fill(name);
    await press(page, 'Delete the backups');
    await press(page, 'Call off the purge');
    await press(page, 'Reinstate');
    await page.getByText('Its backups are held').waitFor();
  });

  test('offers a viewer nothing that changes anything or shows a file', async () => {
    const page = await site.open(`/devices/${site.fleet.devices.running}`, { as: { role: 'viewer' } });
    const controls = page.locator('main :is(button:not(.day, th > *):enabled, a[href*=restore])');
    for (const name of ['Overview', 'Snapshots', 'Sources', 'Schedule', 'Retention']) {
      await tab(page, name);
      await page.getByRole('tabpanel', { name }).waitFor();
      await loaded(page);
      expect(await controls.allTextContents(), name).toEqual([]);
    }
    expect(await page.getByRole('tab', { name: 'Manage' }).count()).toBe(0);
  });
});

test('an agent is revoked from its page', async () => {
  const { agentId, deviceId } = await rig.addAgent();
  const page = await site.open(`/agents/${agentId}`);
  await press(page, 'Revoke');
  await press(page, 'Revoke the agent');
  await page.getByText('This agent can no longer connect.').waitFor();
  expect((await read(deviceId)).agent_id).toBeNull();
});
