import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { loaded, pick, useConsole } from '../harness/browser.js';
import { CoordinatorApi } from '../harness/coordinator-api.js';
import { MARKUP } from '../harness/demo-fleet.js';
import { press } from '../harness/page.js';
import { PASSWORD, personWithPassword } from '../harness/person.js';
import { checkPage } from '../harness/screen-check.js';

const site = useConsole();
const { rig } = site;

const heading = (page: Page, name: string) => page.getByRole('heading', { name, exact: true }).waitFor();

async function signIn(page: Page, email: string, password = PASSWORD) {
  await page.getByLabel('Email').fill(email);
  await page.getByLabel('Password').fill(password);
  await page.keyboard.press('Enter');
}

async function takeSecret(page: Page) {
  await page.getByText('It is shown only now').waitFor();
  const secret = await page.getByRole('dialog').locator('code').last().textContent();
  await press(page, 'Done');
  return secret!;
}

test("a customer's person is invited, sets a password, sees that customer only, and is disabled", async () => {
  await rig.api.post('/api/tenants', { name: 'Acme' });
  const [email, name] = ['ada@example.com', `Ada ${MARKUP}`];
  const admin = await site.open('/access');
  await press(admin, 'Invite');
  await admin.getByLabel('Email').fill(email);
  await admin.getByLabel('Name').fill(name);
  await admin.getByLabel('Role').selectOption('Admin');
  await pick(admin, 'Customer', 'Acme');
  await checkPage(admin, 'invite', ['light-desktop']);
  await press(admin, 'Make their link');

  const page = await site.open(await takeSecret(admin), { as: null, refusals: [401] });
  await press(page, 'Sign in');
  await page.getByLabel('New password').fill(PASSWORD);
  await checkPage(page, 'welcome', ['dark-phone']);
  await press(page, 'Set password');
  await press(page, 'Sign out');
  await heading(page, 'Sign in');

  await page.goto('/access');
  await signIn(page, email, 'not the password');
  expect(await page.getByRole('alert').textContent()).toBe('The email or the password is not right.');
  await signIn(page, email);
  await heading(page, 'Access');
  await loaded(page);
  expect(await page.locator('tbody tr').allTextContents()).toEqual([expect.stringContaining(name)]);
  expect(await page.getByRole('link', { name: /^(Settings|Customers)$/ }).count()).toBe(0);
  expect(await page.evaluate(() => document.cookie)).toBe('');

  await press(admin, `Manage ${name}`);
  await checkPage(admin, 'manage-person', ['dark-phone']);
  await press(admin, 'Disable');
  await admin
    .getByRole('dialog', { name: /^Disable/ })
    .getByRole('button', { name: 'Disable' })
    .click();
  await admin.getByRole('row', { name: /Ada.*Disabled/ }).waitFor();
  await page.reload();
  await signIn(page, email);
  expect(await page.getByRole('alert').textContent()).toContain('Your access is disabled');
});

test('signing in never leads to another site', async () => {
  const { email } = await personWithPassword(rig.api);
  const page = await site.open('about:blank', { as: null });
  // To a browser, our own server under another name is another site.
  const other = `localhost:${new URL(rig.api.url).port}`;
  for (const next of [`http://${other}`, `/\\${other}`, 'javascript:alert(1)', `blob:${rig.api.url}/a`]) {
    await page.goto(`/sign-in?${new URLSearchParams({ next })}`);
    await signIn(page, email);
    await page.getByRole('navigation').waitFor();
    expect(page.url()).toBe(`${rig.api.url}/`);
  }
});

test('a token is made and revoked, and the audit log shows both', async () => {
  const page = await site.open('/access');
  await page.getByRole('tab', { name: 'API tokens' }).click();
  await press(page, 'New token');
  await page.getByLabel('Name').fill('monitoring');
  await press(page, 'Make token');
  const client = new CoordinatorApi(rig.api.url, await takeSecret(page));
  expect(await client.get('/api/me')).toMatchObject({ name: 'monitoring', role: 'viewer' });
  await checkPage(page, 'tokens', ['light-desktop']);
  await press(page, 'Revoke monitoring');
  await press(page, 'Revoke');
  await page.getByRole('cell', { name: 'Revoked' }).waitFor();
  expect((await client.request('GET', '/api/me')).status).toBe(401);

  await page.getByRole('link', { name: 'Audit' }).click();
  await page
    .getByRole('button', { name: /^Details/ })
    .first()
    .click();
  await checkPage(page, 'audit-entry', ['light-desktop']);
  await page.getByRole('dialog').getByRole('link', { name: 'monitoring' }).click();
  await page.getByRole('button', { name: /remove this filter/ }).waitFor();
  await loaded(page);
  expect(await page.locator('tbody tr').allTextContents()).toEqual([
    expect.stringMatching(/Tester.*Revoke.*monitoring/),
    expect.stringMatching(/Tester.*monitoring/),
  ]);
});
