import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { beforeEach, expect, test } from 'vitest';
import { countGuess, networkOf } from '../../coordinator/access/throttle.js';
import type { AuditView } from '../../coordinator/api/routes/audit.js';
import type { LinkView, PersonView } from '../../coordinator/api/routes/people.js';
import * as margins from '../../coordinator/margins.js';
import { readSettings } from '../../coordinator/settings.js';
import { CoordinatorApi, type ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { invite, PASSWORD, PersonApi, personWithPassword, signedInPerson } from '../harness/person.js';
import { until } from '../harness/processes.js';

const rig = useRig();

// Every test is at the same address.
beforeEach(() => rig.clock.advance(margins.GUESS_WINDOW));

const newBrowser = (headers?: Record<string, string>) => new PersonApi(rig.api.url, headers);
const statusOf = async (api: CoordinatorApi) => (await api.request('GET', '/api/me')).status;
const refusal = (code: string) => ({ body: { error: { code } } });
const setPassword = (api: PersonApi, body: object) => api.request('PUT', '/api/me/password', body);

test('a link works once, until it expires or another is made', async () => {
  const { id, link: replaced } = await invite(rig.api);
  const newLink = async () => (await rig.api.post<LinkView>(`/api/people/${id}/link`)).link;
  const link = await newLink();
  expect(await newBrowser().follow(replaced)).toMatchObject(refusal('link_refused'));
  const both = await Promise.all([newBrowser().follow(link), newBrowser().follow(link)]);
  expect(both.map(({ status }) => status).sort()).toEqual([200, 401]);

  const late = await newLink();
  rig.clock.advance(margins.SIGN_IN_LINK_LIFETIME);
  expect(await newBrowser().follow(late)).toMatchObject(refusal('link_refused'));
});

test('a password signs in however it is typed, a stranger learns nothing, and no secret is stored', async () => {
  const { email, link, api } = await signedInPerson(rig.api);
  const password = 'crème brûlée for two';
  await setPassword(api, { password });
  const browser = newBrowser();
  expect((await browser.signIn(` ${email.toUpperCase()} `, password.normalize('NFD'))).status).toBe(200);
  const wrong = await newBrowser().signIn(email);
  expect(wrong).toMatchObject(refusal('sign_in_refused'));
  expect(await newBrowser().signIn('nobody@example.com')).toEqual(wrong);

  const { people, sessions, audit } = rig.context.db;
  const stored = JSON.stringify(
    await Promise.all([people, sessions, audit].map((all) => all.find().toArray())),
  );
  const secrets = [password, PASSWORD, new URL(link).hash.slice(1), browser.cookies.bkp_session!];
  expect(secrets.filter((secret) => stored.includes(secret))).toEqual([]);
  const { items } = await rig.api.get<ApiPage<AuditView>>('/api/audit?outcome=refused&limit=2');
  expect(items.map(({ details }) => details.body)).toMatchObject([
    { email: 'nobody@example.com' },
    { email },
  ]);
});

test('changing a password takes the current one, refuses a weak one, and ends the other sessions', async () => {
  const { email, api } = await personWithPassword(rig.api);
  const other = newBrowser();
  await other.signIn(email);
  const password = 'another few words';
  expect(await setPassword(api, { password })).toMatchObject(refusal('password_wrong'));
  for (const weak of ['too short', 'abababababababab', `${email}!`]) {
    expect((await setPassword(api, { current_password: PASSWORD, password: weak })).status).toBe(400);
  }
  expect((await setPassword(api, { current_password: PASSWORD, password })).status).toBe(204);
  expect([await statusOf(api), await statusOf(other)]).toEqual([200, 401]);
  expect((await other.signIn(email)).status).toBe(401);

  const idler = await signedInPerson(rig.api);
  rig.clock.advance(margins.PASSWORD_RESET_WINDOW);
  expect(await setPassword(idler.api, { password })).toMatchObject(refusal('password_needs_link'));
});

test('guesses at an account meet a limit even when made at once, which does not lock its owner out', async () => {
  const { email, api } = await personWithPassword(rig.api);
  const guesses = Array.from({ length: margins.MAX_GUESSES_FOR_ACCOUNT + 5 }, () =>
    newBrowser().signIn(email, 'a guess'),
  );
  const judged = (await Promise.all(guesses)).filter(({ status }) => status !== 429);
  expect(judged).toHaveLength(margins.MAX_GUESSES_FOR_ACCOUNT);
  expect(await newBrowser().signIn(email)).toMatchObject(refusal('sign_in_throttled'));
  expect((await api.signIn(email)).status).toBe(200);

  rig.clock.advance(margins.GUESS_WINDOW);
  expect((await newBrowser().signIn(email)).status).toBe(200);
});

test("an address's limit holds on every coordinator, and only a trusted proxy can name another", async () => {
  const behindProxy = (await rig.addCoordinator({ BKP_TRUSTED_PROXIES: '127.0.0.0/8' })).api.url;
  for (let made = 1; made < margins.MAX_GUESSES_BY_ADDRESS; made++)
    await countGuess(rig.context, 'address 127.0.0.1');
  const forwarded = { 'x-forwarded-for': '192.0.2.7' };
  const browsers = [
    newBrowser(),
    newBrowser(forwarded),
    new PersonApi(behindProxy),
    new PersonApi(behindProxy, forwarded),
  ];
  const statuses = [];
  for (const browser of browsers) statuses.push((await browser.signIn('nobody@example.com')).status);
  expect(statuses).toEqual([401, 429, 429, 401]);
  expect(networkOf('2001:db8::1')).toBe(networkOf('2001:db8::ffff:2'));
  expect(networkOf('::ffff:192.0.2.7')).toBe('192.0.2.7');
});

test('a session ends at sign-out, when it lies idle, and after its lifetime however busy', async () => {
  const leaver = (await signedInPerson(rig.api)).api;
  const copy = newBrowser();
  Object.assign(copy.cookies, leaver.cookies);
  await leaver.call('DELETE', '/api/session');
  expect(await statusOf(copy)).toBe(401);

  const [idle, busy] = [(await signedInPerson(rig.api)).api, (await signedInPerson(rig.api)).api];
  const step = margins.SESSION_IDLE_LIMIT / 2;
  for (let age = 0; age < margins.SESSION_LIFETIME; age += step) {
    expect(await statusOf(busy)).toBe(200);
    if (age === margins.SESSION_IDLE_LIMIT) expect(await statusOf(idle)).toBe(401);
    rig.clock.advance(step);
  }
  expect(await statusOf(busy)).toBe(401);
});

test.for<Record<string, string>>([
  { 'x-bkp-console': '' },
  { 'sec-fetch-site': 'cross-site' },
  { 'sec-fetch-site': 'same-site' },
  { origin: 'https://elsewhere.example' },
  { origin: 'http://127.0.0.1:1' },
  { origin: 'null' },
])('a request with %o can neither use a session nor start one', async (headers) => {
  const foreign = newBrowser(headers);
  Object.assign(foreign.cookies, (await signedInPerson(rig.api)).api.cookies);
  expect((await foreign.request('POST', '/api/tenants', { name: 'Unwanted' })).status).toBe(403);
  expect((await foreign.follow((await invite(rig.api)).link)).status).toBe(403);
});

test.for([
  ['a new role', 'PATCH', { role: 'viewer' }],
  ['disabling', 'PATCH', { disabled: true }],
  ['removal', 'DELETE', undefined],
] as const)(
  "%s ends a person's sessions, and the tokens and links that they made",
  async ([, method, body]) => {
    const { id, api } = await signedInPerson(rig.api);
    const { token } = await api.post<{ token: string }>('/api/tokens', { name: 'script', role: 'admin' });
    const { link } = await invite(api);
    expect(await api.request(method, `/api/people/${id}`, body)).toMatchObject(refusal('own_access'));

    await rig.api.call(method, `/api/people/${id}`, body);
    expect([await statusOf(api), await statusOf(new CoordinatorApi(rig.api.url, token))]).toEqual([401, 401]);
    expect((await newBrowser().follow(link)).status).toBe(401);
  },
);

test('a disabled person has no way in until they are enabled, and then has their password still', async () => {
  const { id, email, api } = await personWithPassword(rig.api);
  const { link } = await rig.api.post<LinkView>(`/api/people/${id}/link`);
  await rig.api.call('PATCH', `/api/people/${id}`, { disabled: true });
  expect(await api.signIn(email)).toMatchObject(refusal('person_disabled'));
  expect(await rig.api.request('POST', `/api/people/${id}/link`)).toMatchObject(refusal('link_for_disabled'));

  await rig.api.call('PATCH', `/api/people/${id}`, { disabled: false });
  expect(await statusOf(api)).toBe(401);
  expect((await api.follow(link)).status).toBe(401);
  expect((await api.signIn(email)).status).toBe(200);
});

test("inviting someone's email to another customer gives no hold on their account", async () => {
  const { id, email } = await personWithPassword(rig.api, { name: 'Grace (ops)' });
  const { api: outsider } = await signedInPerson(rig.api, { tenant: rig.tenant });
  const namesake = await signedInPerson(outsider, { email });
  await setPassword(namesake.api, { password: 'chosen by the outsider' });
  expect((await newBrowser().signIn(email, 'chosen by the outsider')).body).toMatchObject({
    tenant: rig.tenant,
  });
  expect((await newBrowser().signIn(email)).body).toMatchObject({ id, tenant: null });

  const statuses = [];
  for (let guess = 2; guess <= margins.MAX_GUESSES_FOR_ACCOUNT; guess++)
    statuses.push((await newBrowser().signIn(email, 'chosen by the outsider')).status);
  expect(statuses.slice(-2)).toEqual([200, 429]);

  const search = async (api: CoordinatorApi) =>
    (await api.get<ApiPage<PersonView>>('/api/people?search=E (OPS')).items;
  expect([await search(rig.api), await search(outsider)]).toMatchObject([[{ id }], []]);
  await outsider.request('DELETE', `/api/people/${id}`);
  expect(await outsider.get(`/api/audit?target=${id}`)).toMatchObject({
    items: [{ status: 404, target_name: null }],
  });
});

test('over TLS the cookies are secure, and a renewed certificate is taken up without a restart', async () => {
  const files = {
    BKP_TLS_CERT_FILE: join(rig.folder, 'cert.pem'),
    BKP_TLS_KEY_FILE: join(rig.folder, 'key.pem'),
  };
  const { authority } = (await rig.addCoordinator()).services;
  async function renew() {
    const { cert, key } = await authority.serverIdentity('localhost');
    writeFileSync(files.BKP_TLS_CERT_FILE, cert);
    writeFileSync(files.BKP_TLS_KEY_FILE, key);
    return new X509Certificate(cert).fingerprint256;
  }
  await expect(rig.addCoordinator(files)).rejects.toMatchObject({ code: 'certificate_unusable' });
  const first = await renew();
  const { publicUrl } = (await rig.addCoordinator({ ...files, BKP_SCHEDULER_TICK_SECONDS: '1' })).services;
  async function follow(link: string) {
    const headers = { 'content-type': 'application/json', 'x-bkp-console': '1', origin: publicUrl };
    // The test's clock has run ahead of the one that judges certificates, so the fingerprint is compared instead.
    const options = { method: 'POST', headers, agent: false, rejectUnauthorized: false };
    const sent = request(`${publicUrl}/api/session/link`, options).end(
      JSON.stringify({ token: link.split('#')[1] }),
    );
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    const { fingerprint256 } = (response.socket as TLSSocket).getPeerCertificate();
    return { fingerprint256, cookie: response.resume().headers['set-cookie']?.[0] };
  }

  expect(await follow((await invite(rig.api)).link)).toEqual({
    fingerprint256: first,
    cookie: expect.stringMatching(/^__Host-bkp_session=.*; Path=\/; HttpOnly; Secure; SameSite=Strict$/),
  });
  const second = await renew();
  await until(async () => (await follow('#unknown')).fingerprint256 === second);
});

test.for<[Record<string, string>, string]>([
  [{ BKP_PUBLIC_URL: 'http://backup.example.com' }, 'must be https://'],
  [{ BKP_PUBLIC_URL: 'https://example.com/backup' }, 'must have no path'],
  [{ BKP_OIDC_ISSUER: 'http://id.example.com', BKP_OIDC_CLIENT_ID: 'bkp' }, 'must be https://'],
  [{ BKP_OIDC_CLIENT_ID: 'bkp' }, 'set both'],
  [{ BKP_TLS_CERT_FILE: 'cert.pem' }, 'set both'],
])('the settings %o are refused', ([environment, reason]) => {
  expect(() => readSettings(environment)).toThrow(reason);
});
