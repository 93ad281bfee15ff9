import { randomUUID } from 'node:crypto';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { MeView } from '../../coordinator/api/routes/me-view.js';
import { SSO_ATTEMPT_LIFETIME } from '../../coordinator/margins.js';
import { loaded, useConsole } from '../harness/browser.js';
import { LocalProvider } from '../harness/oidc-provider.js';
import { invite, PersonApi, type PersonFields } from '../harness/person.js';

const provider = new LocalProvider();
const site = useConsole({ settings: await provider.listen() });
const { rig } = site;

beforeAll(() => provider.serve(rig.api.url));
beforeEach(() => void (provider.replaced = {}));
afterAll(() => provider.close());

const visit = () => site.open('about:blank', { as: null, refusals: [401] });

function addAccount(claims: object) {
  const subject = randomUUID();
  provider.accounts.set(subject, { email_verified: true, ...claims });
  return subject;
}

/** A person who is invited here, and has an account there. */
async function addPerson(fields: PersonFields = {}) {
  const person = await invite(rig.api, fields);
  return { ...person, subject: addAccount({ email: person.email.toUpperCase() }) };
}

async function goToProvider(page: Page, from = '/sign-in') {
  await page.context().clearCookies();
  await page.goto(from);
  await page.getByRole('button', { name: 'Continue with Example ID' }).click();
  await page.getByLabel('Account', { exact: true }).waitFor();
}

/** Gives who is then signed in, or the refusal that the page shows. */
async function logInThere(page: Page, subject: string) {
  await page.getByLabel('Account', { exact: true }).fill(subject);
  await page.getByRole('button', { name: 'Allow' }).click();
  await page.getByRole('alert').or(page.getByRole('navigation')).first().waitFor();
  const me = await page.request.get('/api/me');
  return me.ok() ? ((await me.json()) as MeView).id : page.getByRole('alert').textContent();
}

async function signIn(page: Page, subject: string, from?: string) {
  await goToProvider(page, from);
  return logInThere(page, subject);
}

test('an invited person arrives where they were going, and is from then on known by subject', async () => {
  const { id, email, subject, link } = await addPerson({ role: 'viewer', tenant: rig.tenant });
  const page = await visit();
  expect(await signIn(page, subject, '/account')).toBe(id);
  await loaded(page);
  expect(page.url()).toBe(`${rig.api.url}/account`);
  expect(await page.getByRole('table').textContent()).toContain('Single sign-on');
  expect((await new PersonApi(rig.api.url).follow(link)).status).toBe(401);

  provider.accounts.set(subject, { email: 'renamed@example.com' });
  expect(await signIn(page, subject, `/sign-in?next=//${new URL(provider.issuer).host}`)).toBe(id);
  expect(page.url()).toBe(`${rig.api.url}/`);
  expect(await signIn(page, addAccount({ email }))).toContain('Nobody here matches');
});

test('only a verified email matches an invitation, and only that of a person who is enabled', async () => {
  const { id, email } = await invite(rig.api, { email: 'kim@example.com' });
  const page = await visit();
  expect(await signIn(page, addAccount({ email: '\u212Aim@example.com' }))).toContain('Nobody here matches');
  expect(await signIn(page, addAccount({ email, email_verified: false }))).toContain('has not verified');

  const atEntra = addAccount({ email, email_verified: undefined, xms_edov: true });
  expect(await signIn(page, atEntra)).toBe(id);
  await rig.api.call('PATCH', `/api/people/${id}`, { disabled: true });
  expect(await signIn(page, atEntra)).toContain('Your access is disabled');
});

test('a customer that adds a stranger’s email does not get their sign-ins', async () => {
  const squatter = await invite(rig.api, { tenant: await rig.addTenant() });
  const { id, subject, link } = await addPerson({ email: squatter.email, tenant: rig.tenant });
  const page = await visit();
  expect(await signIn(page, subject)).toContain('More than one customer');

  const byLink = new PersonApi(rig.api.url);
  await byLink.follow(link);
  await goToProvider(page);
  const known = Object.entries(byLink.cookies).filter(([name]) => name.includes('known'));
  await page.context().addCookies(known.map(([name, value]) => ({ name, value, url: rig.api.url })));
  expect(await logInThere(page, subject)).toBe(id);
  expect(await signIn(page, subject)).toBe(id);
});

test('an answer is refused if it is a no, is for another attempt, is late, or comes to another browser', async () => {
  const { subject } = await addPerson();
  const page = await visit();
  expect(await signIn(page, 'nobody')).toContain('access_denied');
  for (const parameter of ['state', 'nonce']) {
    provider.replaced = { [parameter]: 'of another attempt' };
    expect(await signIn(page, subject)).toMatch(new RegExp(`failed: unexpected .*"${parameter}"`));
  }
  provider.replaced = {};

  await goToProvider(page);
  rig.clock.advance(SSO_ATTEMPT_LIFETIME);
  expect(await logInThere(page, subject)).toContain('took too long');
  await goToProvider(page);
  await page.context().clearCookies({ name: 'bkp_sso' });
  expect(await logInThere(page, subject)).toContain('not started in this browser');
});

test('an issuer that is no provider stops no start, and is named as the cause', async () => {
  const issuer = `${rig.api.url}/api`;
  const { api } = await rig.addCoordinator({ BKP_OIDC_ISSUER: issuer, BKP_OIDC_CLIENT_ID: 'bkp' });
  expect(await new PersonApi(api.url).request('POST', '/api/session/sso/start')).toMatchObject({
    status: 503,
    body: { error: { code: 'sso_unreachable' } },
  });
});
