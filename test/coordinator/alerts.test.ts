import { Webhook } from 'standardwebhooks';
import { afterEach, expect, test } from 'vitest';
import { reviewDevices } from '../../coordinator/alerts/device-review.js';
import { GATHERING_TIME } from '../../coordinator/alerts/telling.js';
import type { AlertView } from '../../coordinator/alerts/view.js';
import { watchFleet } from '../../coordinator/alerts/watch.js';
import { RecentFigures } from '../../coordinator/capacity/recent-figures.js';
import { newId } from '../../coordinator/database/ids.js';
import { migrate } from '../../coordinator/database/migrations.js';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { sample } from '../harness/capacity.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { MARKUP } from '../harness/demo-fleet.js';
import { useReceivers } from '../harness/receivers.js';
import { deliver, endRun, holdOn, repositoryWith, watch } from '../harness/troubles.js';

const rig = useRig();
const receivers = useReceivers(rig);

// The platform's channels hear of everything, so each test leaves a quiet fleet.
afterEach(async () => {
  const { devices, repositories, alerts, channels, deliveries } = rig.context.db;
  await Promise.all([devices, repositories, alerts, channels, deliveries].map((all) => all.deleteMany({})));
});

async function passAfter(milliseconds = GATHERING_TIME) {
  rig.clock.advance(milliseconds);
  await watch(rig);
  await deliver(rig);
}

/** A new customer with an email channel. */
async function customer(fields: object = {}) {
  const name = `Customer ${newId()}`;
  const tenant = (await rig.api.post('/api/tenants', { name, ...fields })).id;
  const address = `${tenant}@example.com`;
  await rig.api.post(`/api/channels?tenant=${tenant}`, {
    transport: 'email',
    name: 'IT',
    recipients: [address],
  });
  const mail = () => receivers.mailbox.to(address);
  return {
    name,
    tenant,
    mail,
    subjects: () => mail().map(({ subject }) => subject!.replace('[bkp] ', '').replace(` (${name})`, '')),
    addDevice: async (device: string, more: object = {}) =>
      (await rig.api.post(`/api/devices?tenant=${tenant}`, { name: device, schedule: '0 2 * * *', ...more }))
        .id,
    alerts: async (query = '') =>
      rig.api.get<ApiPage<AlertView> & { total: number }>(`/api/alerts?tenant=${tenant}${query}`),
  };
}

async function platformWebhook() {
  const path = `/${newId()}`;
  const fields = { transport: 'webhook', name: 'Pager', url: receivers.hooks.url + path };
  const { secret } = await rig.api.post<{ secret: string }>('/api/channels', fields);
  const calls = () => receivers.hooks.to(path);
  return {
    path,
    secret,
    calls,
    summaries: () => calls().map(({ body }) => JSON.parse(body).data.summary as string),
  };
}

test('a real failed backup gives one email and one signed call, and its recovery one more of each', async () => {
  const [acme, hook] = [await customer(), await platformWebhook()];
  const { agent, link, lease } = await rig.startBackup({ tenant: acme.tenant });
  const failure = { source: 'home', code: 'path_missing', message: '/home is missing.', permanent: true };
  await link.report(lease, { failures: [failure] });
  await passAfter(0);

  expect(acme.mail().map(({ text }) => text)).toEqual([expect.stringContaining('/home is missing.')]);
  const [{ body, headers }] = hook.calls() as [ReturnType<typeof hook.calls>[number]];
  const signature = new Webhook(hook.secret).sign(headers['webhook-id']!, rig.clock.now(), body);
  expect(headers['webhook-signature']).toBe(signature);
  expect(Number(headers['webhook-timestamp'])).toBe(Math.floor(rig.clock.now().getTime() / 1000));
  expect(JSON.parse(body)).toMatchObject({
    type: 'alerts',
    data: {
      opened: {
        count: 1,
        items: [{ kind: 'failing', severity: 'high', device_id: agent.deviceId, tenant_name: acme.name }],
      },
      resolved: { count: 0 },
    },
  });

  await endRun(rig, agent.deviceId, 'Another error.');
  await passAfter();
  expect((await acme.alerts()).items).toMatchObject([{ message: 'The last backup failed: Another error.' }]);
  await endRun(rig, agent.deviceId);
  await passAfter();
  await passAfter();
  for (const told of [acme.subjects(), hook.summaries()])
    expect(told).toEqual([expect.stringMatching(/^Failing: /), expect.stringMatching(/^Recovered: /)]);
  expect((await acme.alerts('&state=resolved')).items).toMatchObject([{ resolution: 'recovered' }]);
});

test('silence alerts just past the tolerance, which a new device gets from when it was added', async () => {
  const acme = await customer();
  await acme.addDevice('new', { staleness_hours: 10 });
  const old = await acme.addDevice('old', { staleness_hours: 20 });
  await endRun(rig, old);
  await passAfter(10 * HOUR);
  expect(acme.subjects()).toEqual([]);
  await passAfter(1);
  await passAfter(10 * HOUR - 1);
  expect(acme.subjects()).toEqual(['Never backed up: new']);
  await passAfter(1);
  await rig.api.call('DELETE', `/api/devices/${old}`);
  await passAfter();
  expect(acme.subjects()).toEqual(['Never backed up: new', 'Stale: old', 'Retired: old']);
});

test('a device that changes while it is being reviewed is reviewed again', async () => {
  const { context } = rig;
  const acme = await customer();
  const [failing, retired] = [await acme.addDevice('failing'), await acme.addDevice('retired')];
  await endRun(rig, retired, 'No room.');
  const alerts = Object.create(context.db.alerts) as typeof context.db.alerts;
  alerts.insertMany = async (...args) => {
    await endRun(rig, failing, 'No room.');
    await rig.api.call('DELETE', `/api/devices/${retired}`);
    return context.db.alerts.insertMany(...args);
  };
  await reviewDevices({ ...context, db: { ...context.db, alerts } });
  expect((await acme.alerts()).items).toMatchObject([{ device_id: retired }]);
  await passAfter();
  expect((await acme.alerts()).items).toMatchObject([{ device_id: failing }]);
});

test('a stale device that starts to fail is news, and no recovery', async () => {
  const acme = await customer();
  const device = await acme.addDevice('web', { staleness_hours: 1 });
  await endRun(rig, device);
  await passAfter(2 * HOUR);
  await endRun(rig, device, 'No room.');
  await passAfter();
  expect(acme.subjects()).toEqual(['Stale: web', 'Failing: web']);
});

test('an acknowledged device is quiet whatever becomes of it, and is news again when that ends', async () => {
  const acme = await customer();
  const device = await acme.addDevice('web', { staleness_hours: 1 });
  await passAfter(2 * HOUR);
  const until = new Date(rig.clock.now().getTime() + DAY).toISOString();
  await rig.api.post(`/api/devices/${device}/acknowledgement`, { until });
  expect((await acme.alerts()).items).toMatchObject([{ acknowledged_until: until }]);
  await endRun(rig, device, 'No room.');
  await passAfter(DAY - 1);
  expect(acme.subjects()).toEqual(['Never backed up: web']);
  await passAfter(1);
  expect(acme.subjects()).toEqual(['Never backed up: web', 'Failing: web']);
  expect((await acme.alerts()).items).toMatchObject([{ kind: 'failing', acknowledged_until: null }]);
});

test('devices that go stale together give one message, which counts all and names some', async () => {
  const [acme, hook] = [await customer(), await platformWebhook()];
  const devices = Array.from({ length: 1200 }, (_, number) => ({ name: `pc-${number}`, staleness_hours: 1 }));
  await rig.api.post(`/api/devices/import?tenant=${acme.tenant}`, devices);
  await passAfter(2 * HOUR);
  await passAfter();
  expect(acme.subjects()).toEqual(['1,200 new alerts: 1,200 never backed up']);
  expect(acme.mail()[0]!.text).toContain('And 1,150 more.');
  expect(hook.calls().map(({ body }) => JSON.parse(body).data.opened.items.length)).toEqual([50]);

  const first = await acme.alerts('&limit=1000');
  const second = await acme.alerts(`&limit=1000&cursor=${first.next}`);
  expect(new Set([...first.items, ...second.items].map(({ device_id }) => device_id)).size).toBe(1200);
  expect(second).toMatchObject({ next: null, total: 1200 });
});

test('what follows a message closely is gathered into the next', async () => {
  const acme = await customer();
  for (const name of ['a', 'b', 'c']) {
    await endRun(rig, await acme.addDevice(name), 'No room.');
    await passAfter(MINUTE);
  }
  expect(acme.subjects()).toEqual(['Failing: a']);
  await passAfter();
  expect(acme.subjects()).toEqual(['Failing: a', '2 new alerts: 2 failing']);
});

test("a customer's channel hears nothing of another customer or of the platform", async () => {
  const [acme, other, hook] = [await customer(), await customer(), await platformWebhook()];
  const { singletons } = rig.context.db;
  await singletons.insertOne({ _id: 'tampering', value: { objects: 3, since: rig.clock.now() } });
  await endRun(rig, await acme.addDevice('ours'), 'No room.');
  await endRun(rig, await other.addDevice('theirs'), 'No room.');
  await passAfter();
  await singletons.deleteOne({ _id: 'tampering' });
  await passAfter();
  expect([acme.subjects(), other.subjects()]).toEqual([['Failing: ours'], ['Failing: theirs']]);
  expect(hook.summaries()).toEqual(['3 new alerts: 1 tampering, 2 failing', 'Recovered: the platform']);
  expect(await acme.alerts()).toMatchObject({ total: 1 });
});

test('damage, an anomaly, a lagging lock and stopped maintenance alert once, and recover once', async () => {
  const acme = await customer();
  const troubles = [
    { verification: { damage: { since: rig.clock.now(), snapshots: 2 } } },
    { anomalies: [holdOn(rig, 'home')] },
    { locked_until: rig.clock.now() },
    { problem: 'A snapshot cannot be read.' },
  ];
  for (const trouble of troubles) await repositoryWith(rig, acme.tenant, trouble);
  await passAfter();
  await passAfter();
  await rig.context.db.repositories.deleteMany({});
  await passAfter();
  expect(acme.subjects()).toEqual([
    '4 new alerts: 1 anomaly, 1 damage, 1 lock behind, 1 maintenance stopped',
    '4 resolved',
  ]);
});

test('a further anomaly, and damage that starts to lose files, are news; retiring is no recovery', async () => {
  const acme = await customer();
  const { repositories } = rig.context.db;
  const first = holdOn(rig, 'logs');
  const damage = { since: rig.clock.now(), snapshots: 0 };
  const _id = await repositoryWith(rig, acme.tenant, { anomalies: [first], verification: { damage } });
  await passAfter();
  const worse = { anomalies: [first, holdOn(rig, 'home')], 'verification.damage.snapshots': 3 };
  await repositories.updateOne({ _id }, { $set: worse });
  await passAfter();
  await repositories.updateOne({ _id }, { $set: { anomalies: [first] } });
  await passAfter();
  expect(acme.subjects()).toEqual(Array(2).fill('2 new alerts: 1 anomaly, 1 damage'));

  await rig.api.call('DELETE', `/api/devices/${_id}`);
  await passAfter();
  expect((await acme.alerts('&state=resolved')).items[0]).toMatchObject({ resolution: 'retired' });
});

test('a failure that is back before its recovery was told is no recovery', async () => {
  const acme = await customer();
  const device = await acme.addDevice('web');
  for (const error of ['No room.', undefined, 'No room.']) {
    await endRun(rig, device, error);
    await passAfter(MINUTE);
  }
  await passAfter();
  expect(acme.subjects()).toEqual(['Failing: web', 'Failing: web']);
});

test('near saturation alerts, and storage that stops answering is no recovery', async () => {
  const hook = await platformWebhook();
  const { samples } = rig.context.db;
  await sample(rig.api);
  const at = (days: number) => new Date(rig.clock.now().getTime() - days * DAY);
  const { insertedIds } = await samples.insertMany(
    [2, 1, 0].map((days) => ({
      _id: newId(),
      tenant_id: null,
      sampled_at: at(days),
      bytes: 1e6 - days * 1000,
      objects: 1,
    })),
  );
  await samples.deleteMany({ _id: { $nin: Object.values(insertedIds) } });
  for (const bytes of [20_000, null, 1e9]) {
    rig.clock.advance(GATHERING_TIME);
    await watch(rig, { basis: bytes === null ? 'unanswered' : 'file_system', bytes });
    await deliver(rig);
    expect(hook.summaries()).toEqual([
      'Near saturation: the platform',
      ...(bytes === 1e9 ? ['Recovered: the platform'] : []),
    ]);
  }
});

test('a receiver that is down gets the same message later, then what happened meanwhile', async () => {
  const [acme, hook] = [await customer(), await platformWebhook()];
  receivers.hooks.answers.set(hook.path, (response) => response.writeHead(503).end());
  const device = await acme.addDevice('web');
  await endRun(rig, device, 'No room.');
  await passAfter();
  await passAfter(29_000);
  expect(hook.calls()).toHaveLength(1);
  await endRun(rig, device);
  await passAfter(HOUR);
  expect((await rig.api.get<ApiPage<AlertView>>('/api/attention')).items).toMatchObject([
    { kind: 'undeliverable' },
  ]);

  receivers.hooks.answers.delete(hook.path);
  await passAfter(HOUR);
  await passAfter();
  const ids = hook.calls().map(({ headers }) => headers['webhook-id']);
  expect(ids).toEqual([ids[0], ids[0], ids[0], expect.not.stringMatching(ids[0]!)]);
  expect(hook.calls()[3]!.body).toContain(`"device_id":"${device}"`);
  expect(await rig.api.get('/api/attention')).toMatchObject({ total: 0 });
});

test('coordinators that watch and deliver at once send one message', async () => {
  const [acme, hook] = [await customer(), await platformWebhook()];
  await endRun(rig, await acme.addDevice('web'), 'No room.');
  await Promise.all([1, 2, 3].map(() => watch(rig)));
  await Promise.all([1, 2, 3].map(() => deliver(rig)));
  await passAfter();
  expect([acme.mail().length, hook.calls().length]).toEqual([1, 1]);
});

test('a pass that dies at any write loses nothing and repeats nothing', async () => {
  const { context } = rig;
  const acme = await customer();
  await passAfter();
  const device = await acme.addDevice('web');
  let [rounds, left] = [0, -1];
  // From the write at which it dies, nothing more reaches the database.
  const mortal = (collection: object) =>
    new Proxy(collection as Record<string, (...args: unknown[]) => unknown>, {
      get:
        (target, method: string) =>
        (...args: unknown[]) =>
          /update|insert|write/i.test(method) && left-- <= 0
            ? Promise.reject(new Error('Killed'))
            : target[method]!(...args),
    });
  const db = Object.fromEntries(
    Object.entries(context.db).map(([name, one]) => [name, mortal(one)]),
  ) as unknown as typeof context.db;
  const freeSpace = () => Promise.resolve({ basis: 'unanswered', bytes: null, explanation: '' } as const);
  do {
    await endRun(rig, device, rounds % 2 === 0 ? 'No room.' : undefined);
    rig.clock.advance(GATHERING_TIME);
    left = ++rounds;
    await watchFleet({ ...context, db, freeSpace, recentFigures: new RecentFigures(context) }).catch(
      () => undefined,
    );
    // Past the dead pass's lease, but not that of a message which is on its way.
    await passAfter(MINUTE + 1);
  } while (left < 0);
  expect(rounds).toBeGreaterThan(8);
  expect(acme.subjects()).toEqual(
    Array.from({ length: rounds }, (_, round) => `${round % 2 === 0 ? 'Failing' : 'Recovered'}: web`),
  );
});

test('a coordinator that starts sends what another had in hand when it died, and watches by itself', async () => {
  const [acme, hook] = [await customer(), await platformWebhook()];
  receivers.hooks.answers.set(hook.path, (response) => response.destroy());
  await endRun(rig, await acme.addDevice('one'), 'No room.');
  await passAfter();
  const held_until = new Date(rig.clock.now().getTime() + 2 * MINUTE);
  await rig.context.db.deliveries.updateMany({ state: 'pending' }, { $set: { held_until } });
  receivers.hooks.answers.delete(hook.path);
  await endRun(rig, await acme.addDevice('two'), 'No room.');

  rig.clock.advance(GATHERING_TIME);
  const { stop } = await rig.addCoordinator({
    BKP_SCHEDULER_TICK_SECONDS: '0.1',
    BKP_PUBLIC_URL: 'https://bkp.example.com',
  });
  await receivers.hooks.nth(hook.path, 3);
  await stop();
  expect(hook.summaries().map((summary) => summary.split(' ')[1])).toEqual(['one', 'one', 'two']);
});

test("names stay text in an email, and its times are in the customer's zone", async () => {
  const acme = await customer({ timezone: 'Asia/Tokyo' });
  await endRun(rig, await acme.addDevice(MARKUP), `${MARKUP}\r\nBcc: other@example.com`);
  const tokyo = new Date(rig.clock.now().getTime() + 9 * HOUR).toISOString().slice(0, 16).replace('T', ' ');
  await passAfter();
  const [mail] = acme.mail();
  expect(mail).toMatchObject({
    envelope: [`${acme.tenant}@example.com`],
    text: expect.stringContaining(tokyo),
  });
  expect(mail!.html).toContain('&lt;img src=x');
  expect(mail!.html).not.toContain('<img');
});

test('the devices of a database from before alerts are watched once it is migrated', async () => {
  const { db } = rig.context;
  const acme = await customer();
  await endRun(rig, await acme.addDevice('web'), 'No room.');
  await db.devices.updateMany({}, { $unset: { review_at: true } });
  await db.alerts.drop();
  await db.singletons.updateOne({ _id: 'schema_version' }, { $set: { value: 1 } });
  await migrate(db);
  await passAfter();
  expect(acme.subjects()).toEqual(['Failing: web']);
});
