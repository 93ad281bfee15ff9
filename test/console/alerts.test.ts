import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import type { Page } from 'playwright-core';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { loaded, pick, useConsole } from '../harness/browser.js';
import { MARKUP } from '../harness/demo-fleet.js';
import { startMailbox } from '../harness/receivers.js';
import { checkPage } from '../harness/screen-check.js';
import { startWebhookReceiver } from '../harness/webhook-receiver.js';

const site = useConsole({ fleet: true });

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).last().click();
const tab = (page: Page, name: string) => page.getByRole('tab', { name }).click();

async function fill(page: Page, fields: Record<string, string>) {
  for (const [label, value] of Object.entries(fields))
    await page.getByLabel(label, { exact: true }).last().fill(value);
}

test('an admin sets a mail server, tests a new channel, and has a report mailed', async () => {
  const mailbox = await startMailbox(site.rig);
  onTestFinished(mailbox.close);
  const { host, port, from, username, password, ca } = mailbox.settings;
  const page = await site.open('/alerts?tab=channels');
  await page.getByRole('link', { name: 'Set one up' }).click();
  await fill(page, {
    Host: host,
    Port: String(port),
    'Sender’s address': from,
    User: username,
    Password: password,
    'Certificate authority': ca,
  });
  await press(page, 'Save');
  expect((await mailbox.nth('desk@harbour.example.com', 1)).text).toContain(`reception ${MARKUP}`);

  await tab(page, 'Channels');
  await press(page, 'Add a channel');
  await fill(page, { Name: 'On call', Recipients: '"Doe, Jo" <jo@example.com>; al@example.com\n' });
  await press(page, 'Add');
  await press(page, 'Test: On call');
  await page.getByText('Sent to On call.').waitFor();
  expect(mailbox.to('al@example.com')).toMatchObject([{ envelope: ['jo@example.com', 'al@example.com'] }]);

  await page.getByRole('link', { name: 'Reports' }).click();
  await tab(page, 'Mailings');
  await press(page, 'Add a mailing');
  await fill(page, { Name: 'Monthly', Recipients: 'boss@example.com' });
  await pick(page, 'Customer', 'Acme');
  await checkPage(page, 'mailing-form', ['dark-phone']);
  await press(page, 'Add');
  await press(page, 'Send now: Monthly');
  expect((await mailbox.nth('boss@example.com', 1)).subject).toBe(
    '[bkp] Compliance of Acme: 2 of 3 compliant',
  );
});

test("a webhook's secret is shown once and checks its calls, and a failed test says why", async () => {
  const hooks = await startWebhookReceiver();
  onTestFinished(hooks.close);
  hooks.answers.set('/pager', (response) => response.writeHead(500).end());
  const page = await site.open('/alerts?tab=channels');
  await press(page, 'Add a channel');
  await page.getByLabel('Sent by').selectOption('Webhook');
  await fill(page, { Name: 'Pager', URL: `${hooks.url}/pager` });
  await press(page, 'Add');
  const secret = (await page.getByText('whsec_').textContent())!;
  await press(page, 'Done');
  await press(page, 'Test: Pager');
  await page.getByText('Pager: It answered 500.').waitFor();
  const { body, headers } = await hooks.nth('/pager', 1);
  expect(new Webhook(secret).sign(headers['webhook-id']!, site.rig.clock.now(), body)).toBe(
    headers['webhook-signature'],
  );

  await press(page, 'Edit Pager');
  await page.getByLabel('Replace the signing secret').check();
  await press(page, 'Save');
  expect(await page.getByText('whsec_').textContent()).not.toBe(secret);
  await press(page, 'Done');
  await press(page, 'Delete Pager');
  await press(page, 'Delete');
  await page.getByRole('button', { name: 'Edit Pager', includeHidden: true }).waitFor({ state: 'detached' });
});

test("a customer's operator acknowledges its own alert, and has no channels to see", async () => {
  const page = await site.open('/alerts', { as: { role: 'operator', tenant: site.fleet.customers.acme } });
  await loaded(page);
  expect(await page.getByRole('tab').allTextContents()).toEqual(['Open', 'Resolved']);
  expect(await page.locator('.alert-entry a').allTextContents()).toEqual(['laptop-7']);
  await press(page, 'Acknowledge');
  await page.getByRole('dialog').getByRole('button', { name: 'Acknowledge' }).click();
  await page.getByText('Acknowledged until').waitFor();
  await press(page, 'Withdraw');
  await page.getByText('Acknowledged until').waitFor({ state: 'detached' });
});

test('a long report is printed whole, with every column and no controls, and downloads as CSV', async () => {
  const { api } = site.rig;
  const tenant = (await api.post('/api/tenants', { name: 'Large', timezone: 'Asia/Tokyo' })).id;
  await api.post(
    `/api/devices/import?tenant=${tenant}`,
    Array.from({ length: 130 }, (_, number) => ({ name: `pc-${number}` })),
  );
  const page = await site.open('/reports', { as: { role: 'viewer', tenant } });
  await page.getByText('These are the first 100.').waitFor();
  await page.getByText('Times are in Asia/Tokyo.').waitFor();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'CSV' }).click(),
  ]);
  expect(parse(readFileSync(await download.path()), { bom: true, columns: true })).toHaveLength(130);

  await page.evaluate(() => {
    window.print = () =>
      document.body.setAttribute('data-printed', String(document.querySelectorAll('tbody tr').length));
  });
  await press(page, 'Print');
  expect(await page.locator('[data-printed]').getAttribute('data-printed')).toBe('130');
  await page.setViewportSize({ width: 700, height: 1000 });
  await page.emulateMedia({ media: 'print' });
  expect(await page.getByRole('columnheader').count()).toBe(5);
  expect(await page.locator('button, nav, [role=tab]').filter({ visible: true }).count()).toBe(0);
});
