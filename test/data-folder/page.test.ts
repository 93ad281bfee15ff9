import { rmSync } from 'node:fs';
import { chromium, type Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ADMIN_TOKEN, serveOnLoopback, Site } from '../harness/data-folder.js';
import { tool } from '../harness/programs.js';

let browser: Browser;
beforeAll(async () => void (browser = await chromium.launch({ executablePath: tool('chromium') })));
afterAll(() => browser.close());

/** When the test ends, the page must have thrown nothing and asked no other origin for anything. */
async function open(url: string) {
  const page = await browser.newPage({ locale: 'en-GB' });
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    'request',
    (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  page.setDefaultTimeout(0);
  await page.goto(url);
  return page;
}

test('an admin signs in, changes the settings, backs up, and sees progress, the result and a failure', async () => {
  const site = await Site.withWorker({ 'note.txt': 'hello', '<img src=x>.tmp': '' });
  const page = await open((await site.serve({ TZ: 'Europe/Paris' })).url);
  const heading = (name: string) => page.getByRole('heading', { name, exact: true }).waitFor();
  const backUp = page.getByRole('button', { name: 'Back up now' });

  await page.getByLabel('Admin token').fill('wrong');
  await page.keyboard.press('Enter');
  await page.getByText('That is not the admin token.').waitFor();
  expect(await page.content()).not.toContain(site.target);
  await page.getByLabel('Admin token').fill(ADMIN_TOKEN);
  await page.keyboard.press('Enter');
  await heading('No backup yet');
  expect(await page.getByRole('switch').isChecked()).toBe(true);

  await page.getByLabel('Time of day').fill('04:45');
  await page.getByLabel('Unit').selectOption('days');
  await page.getByLabel('Keep the newest').fill('400');
  site.worker.active = { job: 1 };
  await backUp.click();
  await page.getByText('Waiting for the worker').waitFor();
  expect(await backUp.isDisabled()).toBe(true);
  // The refreshes meanwhile have not undone what was typed.
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByText('Saved', { exact: true }).waitFor();
  expect(site.state().settings).toEqual({
    enabled: true,
    time: '04:45',
    retention: { mode: 'days', value: 400 },
  });

  site.worker.active = null;
  await heading('Backed up');
  const summary = await page.getByRole('region', { name: 'Summary' }).innerText();
  for (const fact of [site.target, '1 archive,', '04:45']) expect(summary).toContain(fact);
  await page.getByText('1 item left out').click();
  const last = page.getByRole('region', { name: 'Last backup' });
  for (const fact of [site.stored()[0], 'Manual', '<img src=x>.tmp'])
    expect(await last.innerText()).toContain(fact);

  rmSync(site.target, { recursive: true });
  await backUp.click();
  await last.getByText('does not exist').waitFor();
  await page.reload();
  await heading('The backup folder cannot be used');
  expect(await page.getByRole('row').count()).toBe(3);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await heading('Sign in');
});

test('behind an application’s own sessions it asks for no token, and says when backups are off', async () => {
  const routes = new Site(undefined, { target: '' }).backups().routes({ isAdmin: () => true });
  const page = await open(`${await serveOnLoopback(routes)}/admin/backups`);
  await page.getByRole('heading', { name: 'Backups are off' }).waitFor();
  expect(await page.getByRole('button', { name: 'Back up now' }).isDisabled()).toBe(true);
  expect(await page.getByLabel('Admin token').isVisible()).toBe(false);
});
