import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { expect, test, vi } from 'vitest';
import { MINUTE } from '../../shared/clock.js';
import { TestAgent } from '../harness/agent.js';
import { pick, useConsole } from '../harness/browser.js';
import { startCoordinator } from '../harness/coordinator.js';
import { MARKUP } from '../harness/demo-fleet.js';
import { press } from '../harness/page.js';
import { runProgram } from '../harness/processes.js';
import { BKP_COORDINATOR } from '../harness/programs.js';
import { scratchFolder } from '../harness/scratch.js';

vi.setConfig({ testTimeout: 5 * MINUTE });

const site = useConsole({ coordinator: false });

const CUSTOMER = `Harbour ${MARKUP}`;
const DEVICE = `desk ${MARKUP}`;
/** As a pattern, it would match its neighbour too. */
const LETTER = `letter ${MARKUP}*.txt`;
const NEIGHBOUR = `letter ${MARKUP} draft.txt`;

test('an operator goes from first sign-in to a restored file, with a real coordinator and agent', async () => {
  const [data, restores, signals] = [scratchFolder(), scratchFolder(), scratchFolder()];
  const folder = Buffer.concat([Buffer.from(join(data, 'caf')), Buffer.from([0xe9])]);
  const inFolder = (name: string) => Buffer.concat([folder, Buffer.from(`/${name}`)]);
  mkdirSync(folder);
  writeFileSync(inFolder(LETTER), 'first draft');
  writeFileSync(inFolder(NEIGHBOUR), 'not wanted');
  const gate = join(signals, 'go');
  const waitAtGate = `until [ -e ${gate} ]; do sleep 0.05; done`;

  const { api, settings } = await startCoordinator();
  const invite = [BKP_COORDINATOR, 'people', 'add', 'ann@example.com', '--role', 'admin'];
  const link = new URL((await runProgram(process.execPath, invite, { env: settings })).stdout);
  const page = await site.open(link.href, {
    as: null,
    baseURL: link.origin,
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  const dialog = page.getByRole('dialog');
  const tab = (name: string) => page.getByRole('tab', { name }).click();

  await press(page, 'Sign in');
  await page.getByLabel('New password').fill('four quite unrelated words');
  await press(page, 'Set password');

  await page.getByRole('link', { name: 'Customers', exact: true }).click();
  await press(page, 'Add a customer');
  await dialog.getByLabel('Name').fill(CUSTOMER);
  await pick(page, 'Time zone', 'America/New_York');
  await press(page, 'Add');
  await page.getByRole('heading', { name: CUSTOMER }).waitFor();

  await page.getByRole('link', { name: 'Go to its devices' }).click();
  await press(page, 'Add a device');
  await dialog.getByLabel('Name').fill(DEVICE);
  await press(page, 'Add');
  await page.getByRole('heading', { name: DEVICE }).waitFor();

  await page.getByRole('link', { name: 'Choose sources' }).click();
  await press(page, 'Add source');
  await page.getByLabel('Paths').fill(` ${data} \n\n`);
  await page.getByText('More settings').click();
  await page.getByLabel('Before').fill(waitAtGate);
  await press(page, 'Save');
  await page.getByText('does not allow').waitFor();

  await press(page, 'Enrol an agent');
  await press(page, 'Copy');
  await dialog.getByRole('button', { name: 'Copied' }).waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  const token = /^echo ([\w.-]+) \| bkp enroll && bkp agent$/.exec(command)![1];
  const agent = new TestAgent();
  const enrolled = await agent.bkp(
    ['enroll', '--allow-command', waitAtGate, '--allow-restore', restores],
    token,
  );
  expect(enrolled).toMatchObject({ code: 0 });
  agent.start();
  await dialog.getByText('Its agent is enrolled and online.').waitFor();
  await press(page, 'Close');

  await tab('Schedule');
  await page.getByRole('textbox', { name: 'Schedule' }).fill('0 2 1 JAN *');
  await page.getByText('Daylight saving: 21:00 in winter, 22:00 in summer').waitFor();
  await press(page, 'Save');
  await page.getByText(/In force: .* from its schedule/).waitFor();
  expect((await api.get('/api/devices')) as unknown).toMatchObject({
    items: [{ name: DEVICE, tenant_name: CUSTOMER, next_due_at: expect.stringContaining('-01-01T02:00') }],
  });

  await tab('Overview');
  await press(page, 'Run now');
  await page.getByRole('group', { name: 'Backup, running' }).getByText('Pausing files').waitFor();
  writeFileSync(gate, '');
  const succeeded = page.getByRole('row', { name: 'Succeeded' });
  await succeeded.getByRole('link').click();
  await dialog.getByText('Step: archive').waitFor();
  await press(page, 'Close');
  await page.getByText('Compliant').waitFor();

  writeFileSync(inFolder(LETTER), 'the final text');
  await press(page, 'Run now');
  await succeeded.nth(1).waitFor();

  await page.locator('main').getByRole('link', { name: 'Restore', exact: true }).click();
  await tab('Changes');
  await page.getByRole('row', { name: 'Modified' }).getByRole('link', { name: LETTER }).click();
  await page.getByText(NEIGHBOUR, { exact: true }).waitFor();
  expect(await download(page, page.getByRole('link', { name: `Download ${LETTER}` }))).toBe('the final text');
  await press(page, `Versions of ${LETTER}`);
  expect(await download(page, dialog.getByRole('link', { name: 'Download' }).nth(1))).toBe('first draft');
  await press(page, 'Close');

  await page.getByRole('link', { name: 'Top' }).click();
  await page.getByText(NEIGHBOUR, { exact: true }).waitFor({ state: 'detached' });
  await page.getByRole('searchbox').fill('LETTER');
  await press(page, 'Search');
  await page.getByLabel(`Select ${LETTER}`).check();
  await press(page, 'Restore 1 selected');
  await dialog.getByLabel('Into').selectOption('Another folder');
  await dialog.getByLabel('Folder', { exact: true }).fill(restores);
  await press(page, 'Restore');
  await dialog.getByText('Succeeded').waitFor();
  const restored = Buffer.concat([Buffer.from(restores), folder]);
  expect(readdirSync(restored)).toEqual([LETTER]);
  expect(readFileSync(Buffer.concat([Buffer.from(restores), inFolder(LETTER)]), 'utf8')).toBe(
    'the final text',
  );
  expect(await page.locator('img[src=x]').count()).toBe(0);
});

async function download(page: Page, link: Locator) {
  const [file] = await Promise.all([page.waitForEvent('download'), link.click()]);
  return readFileSync(await file.path(), 'utf8');
}
