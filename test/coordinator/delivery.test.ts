import { pino } from 'pino';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import type { ChannelView } from '../../coordinator/api/routes/channels.js';
import type { DeliveryView } from '../../coordinator/api/routes/deliveries.js';
import { fromNow } from '../../coordinator/context.js';
import { newId } from '../../coordinator/database/ids.js';
import { DAILY_ALLOWANCE } from '../../coordinator/delivery/allowance.js';
import { DAY, MINUTE } from '../../shared/clock.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { MAIL_LOGIN, startMailbox, useReceivers } from '../harness/receivers.js';
import { deliver, endRun, watch } from '../harness/troubles.js';

const rig = useRig();
const receivers = useReceivers(rig);

async function addChannel(fields: { url: string } | { recipients: string[] }, tenant?: string) {
  const body = { name: 'IT', transport: 'url' in fields ? 'webhook' : 'email', ...fields };
  const channel = await rig.api.post<ChannelView & { secret: string }>(
    `/api/channels${tenant ? `?tenant=${tenant}` : ''}`,
    body,
  );
  onTestFinished(async () => void (await rig.api.request('DELETE', `/api/channels/${channel.id}`)));
  return channel;
}

const tryOut = ({ id }: { id: string }, api = rig.api) => api.post<DeliveryView>(`/api/channels/${id}/test`);

async function setMailServer(settings: object) {
  await rig.api.call('PUT', '/api/mail-server', settings);
  onTestFinished(
    async () => void (await rig.api.call('PUT', '/api/mail-server', receivers.mailbox.settings)),
  );
}

async function alertFor(tenant: string) {
  await endRun(rig, await rig.addDevice({ tenant }), 'No room.');
  await watch(rig);
}

const deliveriesOf = async (tenant: string) =>
  (await rig.api.get<ApiPage<DeliveryView>>(`/api/deliveries?tenant=${tenant}`)).items;

test("a receiver's library accepts a call, and after a new secret only with that", async () => {
  const channel = await addChannel({ url: `${receivers.hooks.url}/signed` });
  expect(await tryOut(channel)).toMatchObject({ state: 'delivered', problem: null });
  const first = await receivers.hooks.nth('/signed', 1);
  expect(new Webhook(channel.secret).verify(first.body, first.headers)).toMatchObject({ type: 'test' });

  const { secret } = await rig.api.post<{ secret: string }>(`/api/channels/${channel.id}/secret`);
  await tryOut(channel);
  const { body, headers } = await receivers.hooks.nth('/signed', 2);
  expect(new Webhook(secret).verify(body, headers)).toMatchObject({ type: 'test' });
  expect(() => new Webhook(channel.secret).verify(body, headers)).toThrow('No matching signature');
});

// Each is a way to write the address of this test's own receiver.
test.for(['127.0.0.1', 'localhost', '127.1', '2130706433', '[::ffff:127.0.0.1]'])(
  "a customer's webhook at %s is not called",
  async (host) => {
    const channel = await addChannel({ url: `http://${host}:${receivers.hooks.port}/private` }, rig.tenant);
    expect(await tryOut(channel)).toMatchObject({
      state: 'failed',
      problem: expect.stringContaining('no public address'),
    });
    expect(receivers.hooks.to('/private')).toEqual([]);
  },
);

test("a customer's webhook reaches a range that the operator allows, and follows no redirect", async () => {
  const { api, stop } = await rig.addCoordinator({ BKP_WEBHOOK_NETWORKS: '127.0.0.1/32' });
  onTestFinished(stop);
  const { url, answers, to } = receivers.hooks;
  const channel = await addChannel({ url: `${url}/allowed` }, rig.tenant);
  expect(await tryOut(channel, api)).toMatchObject({ state: 'delivered' });
  answers.set('/allowed', (response) => response.writeHead(307, { location: `${url}/elsewhere` }).end());
  expect((await tryOut(channel, api)).problem).toBe('It answered 307, and redirects are not followed.');
  expect(to('/elsewhere')).toEqual([]);
});

test('an allowed range does not open the coordinator’s own address', async () => {
  const { api, stop } = await rig.addCoordinator({ BKP_WEBHOOK_NETWORKS: '127.0.0.0/8' });
  onTestFinished(stop);
  const channel = await addChannel({ url: `${receivers.hooks.url}/own` }, rig.tenant);
  expect(await tryOut(channel, api)).toMatchObject({ state: 'failed' });
  expect(receivers.hooks.to('/own')).toEqual([]);
});

test('mail is not sent, nor the password, without TLS or to a server that cannot be trusted', async () => {
  const channel = await addChannel({ recipients: ['tls@example.com'] });
  const plain = await startMailbox(rig, { disabledCommands: ['STARTTLS'], allowInsecureAuth: true });
  const stranger = await startMailbox(rig);
  for (const [mailbox, changes, cause] of [
    [plain, {}, /STARTTLS/],
    [stranger, { ca: null }, /certificate/],
  ] as const) {
    onTestFinished(mailbox.close);
    await setMailServer({ ...mailbox.settings, ...changes });
    expect(await tryOut(channel)).toMatchObject({ state: 'failed', problem: expect.stringMatching(cause) });
    expect([mailbox.logins, mailbox.to('tls@example.com')]).toEqual([[], []]);
  }
});

test('mail goes through a server with TLS from the start, and through a plain relay', async () => {
  const channel = await addChannel({ recipients: ['Relay@Example.com '] });
  const secure = await startMailbox(rig, { secure: true });
  const relay = await startMailbox(rig, { authOptional: true });
  const open = { security: 'none', username: null, password: undefined };
  for (const [mailbox, changes] of [
    [secure, { security: 'tls' }],
    [relay, open],
  ] as const) {
    onTestFinished(mailbox.close);
    await setMailServer({ ...mailbox.settings, ...changes });
    await tryOut(channel);
    expect(mailbox.to('relay@example.com')).toMatchObject([{ subject: '[bkp] A test message' }]);
  }
});

test('the stored password stays for the same server, and is given to no other', async () => {
  const kept = { ...receivers.mailbox.settings, password: undefined };
  const refusal = async (changes: object) =>
    (await rig.api.request('PUT', '/api/mail-server', { ...kept, ...changes })).body.error.message;
  expect(await refusal({ port: receivers.hooks.port })).toContain('password: is needed');
  expect(await refusal({ security: 'none' })).toContain('over TLS only');
  await setMailServer({ ...kept, from: 'other@example.com' });
  expect(await tryOut(await addChannel({ recipients: ['kept@example.com'] }))).toMatchObject({
    state: 'delivered',
  });
});

test('a recipient that is refused for now gets the mail later, and the others only once', async () => {
  const { refusals, to } = receivers.mailbox;
  const tenant = await rig.addTenant();
  await addChannel({ recipients: ['quick@example.com', 'slow@example.com'] }, tenant);
  refusals.set('slow@example.com', 451);
  await alertFor(tenant);
  await deliver(rig);
  expect(await deliveriesOf(tenant)).toMatchObject([
    { state: 'pending', problem: 'The mail server refused slow@example.com (451).' },
  ]);
  refusals.clear();
  rig.clock.advance(MINUTE);
  await deliver(rig);
  expect([to('quick@example.com').length, to('slow@example.com').length]).toEqual([1, 1]);
  expect(await deliveriesOf(tenant)).toMatchObject([{ state: 'delivered', attempts: 2 }]);
});

test('a recipient that was put off gets its messages in order', async () => {
  const { refusals, to } = receivers.mailbox;
  const tenant = await rig.addTenant();
  await addChannel({ recipients: ['prompt@example.com', 'late@example.com'] }, tenant);
  refusals.set('late@example.com', 451);
  await alertFor(tenant);
  await deliver(rig);
  refusals.clear();
  const { deliveries } = rig.context.db;
  await deliveries.updateOne({ tenant_id: tenant }, { $set: { due_at: fromNow(rig.clock, 20 * MINUTE) } });
  rig.clock.advance(10 * MINUTE);
  await alertFor(tenant);
  await deliver(rig);
  expect([to('prompt@example.com').length, to('late@example.com').length]).toEqual([2, 0]);
  for (let wait = 0; wait < 2; wait++) {
    rig.clock.advance(20 * MINUTE);
    await deliver(rig);
  }
  const idsOf = (address: string) => to(address).map(({ messageId }) => messageId);
  expect(idsOf('late@example.com')).toEqual(idsOf('prompt@example.com'));
});

test('an alert waits for a mail server, for however long', async () => {
  const tenant = await rig.addTenant();
  await addChannel({ recipients: ['patient@example.com'] }, tenant);
  await rig.api.call('DELETE', '/api/mail-server');
  await alertFor(tenant);
  await deliver(rig);
  rig.clock.advance(10 * DAY);
  await deliver(rig);
  expect(await deliveriesOf(tenant)).toMatchObject([
    { state: 'pending', problem: expect.stringContaining('No mail server') },
  ]);
  await setMailServer(receivers.mailbox.settings);
  await deliver(rig);
  expect(receivers.mailbox.to('patient@example.com')).toHaveLength(1);
});

test("secrets are in no answer, record or log, and a customer learns nothing of the platform's server", async () => {
  const [password, token] = [`wrong ${newId()}`, newId()];
  await setMailServer({ ...receivers.mailbox.settings, password });
  receivers.hooks.answers.set(`/${token}`, (response) => response.destroy());
  const tenant = await rig.addTenant();
  const { secret } = await addChannel({ url: `${receivers.hooks.url}/${token}` });
  await addChannel({ recipients: ['secret@example.com'] }, tenant);
  await alertFor(tenant);
  const lines: string[] = [];
  await deliver(rig, pino({ level: 'trace' }, { write: (line: string) => void lines.push(line) }));

  expect((await deliveriesOf(tenant))[0]!.problem).toBe(
    "It could not be sent. The coordinator's log has the cause.",
  );
  const answers = ['channels', 'mail-server', 'deliveries', 'audit', 'alerts'].map((path) =>
    rig.api.get(`/api/${path}`),
  );
  const records = Object.values(rig.context.db).map((collection) => collection.find().toArray());
  const seen = JSON.stringify([lines, await Promise.all([...answers, ...records])]);
  expect([password, MAIL_LOGIN.password, token, secret.slice(6)].filter((one) => seen.includes(one))).toEqual(
    [],
  );
});

test('a customer can have only so many channels, and test messages in a day', async () => {
  const tenant = await rig.addTenant();
  const fields = { url: `${receivers.hooks.url}/many` };
  const channel = await addChannel(fields, tenant);
  for (let count = 1; count < 10; count++) await addChannel(fields, tenant);
  await expect(addChannel(fields, tenant)).rejects.toThrow('already 10 channels');
  await Promise.all(Array.from({ length: DAILY_ALLOWANCE.tests }, () => tryOut(channel)));
  await expect(tryOut(channel)).rejects.toThrow('allowance_used');
  rig.clock.advance(DAY);
  await tryOut(channel);
});

test.for([
  [{ transport: 'webhook', url: 'ftp://localhost/' }, 'url: must be an http'],
  [{ transport: 'email', recipients: ['a@example.com\r\nBcc: b@example.com'] }, 'must be an email address'],
  [{ transport: 'email', recipients: [] }, 'recipients'],
] as const)('the channel %j is refused', async ([fields, cause]) => {
  const { status, body } = await rig.api.request('POST', '/api/channels', { name: 'IT', ...fields });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining(cause)]);
});
