import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import type { MailingView } from '../../coordinator/api/routes/mailings.js';
import { newId } from '../../coordinator/database/ids.js';
import { timeWriter } from '../../coordinator/reports/local-times.js';
import { nextMailing, postDueReports } from '../../coordinator/reports/mailings.js';
import { DAY, HOUR } from '../../shared/clock.js';
import { useRig } from '../harness/coordinator-rig.js';
import { useReceivers } from '../harness/receivers.js';
import { deliver, endRun } from '../harness/troubles.js';

const rig = useRig();
const receivers = useReceivers(rig);
const FORMULA = '=HYPERLINK("x")';
let tenant: string;

const rowsOf = (csv: string | Buffer) => parse<Record<string, string>>(csv, { columns: true, bom: true });
const download = async (path: string) => rowsOf(await (await rig.api.fetch('GET', path)).text());

// A Monday device, seen on Thursday. The samples are the newest that there are.
beforeAll(async () => {
  rig.clock.time = new Date('2091-01-01T03:10:00Z');
  tenant = (await rig.api.post('/api/tenants', { name: 'Acme', timezone: 'Asia/Tokyo' })).id;
  const add = async (name: string, schedule: string) =>
    (await rig.api.post(`/api/devices?tenant=${tenant}`, { name, schedule })).id;
  await endRun(rig, await add('weekly', '0 3 * * 1'));
  await endRun(rig, await add('daily', '0 3 * * *'));
  await endRun(rig, await add(FORMULA, '0 3 * * *'), '@no room');
  await add('new', '0 3 * * *');
  await rig.addDevice();
  await rig.context.db.samples.insertMany(
    [null, tenant].flatMap((tenant_id) =>
      [2, 4].map((day) => ({
        _id: newId(),
        tenant_id,
        sampled_at: new Date(`2091-01-0${day}T00:00:00Z`),
        bytes: day * 1e9,
        objects: 1,
      })),
    ),
  );
  rig.clock.advance(3 * DAY + HOUR);
});

test("the compliance report has each device's state, last success and age, and the storage used", async () => {
  expect(await rig.api.get(`/api/reports/compliance?tenant=${tenant}`)).toMatchObject({
    name: 'Acme',
    timezone: 'Asia/Tokyo',
    counts: { total: 4, compliant: 1, stale: 1, failing: 1, never_backed_up: 1 },
    storage: { bytes: 4e9, sampled_at: '2091-01-04T00:00:00.000Z' },
    items: [
      { name: FORMULA, state: 'failing', error: '@no room' },
      { name: 'new', state: 'never_backed_up', last_success_at: null, age: null },
      { name: 'daily', state: 'stale' },
      {
        name: 'weekly',
        state: 'compliant',
        last_success_at: '2091-01-01T03:10:00.000Z',
        age: '3 days ago',
        age_hours: 73,
      },
    ],
  });
  expect((await rig.api.request('GET', '/api/reports/compliance')).body.error.code).toBe('tenant_required');
});

test("its file has times in the customer's zone, and cells that stay text", async () => {
  expect(await download(`/api/reports/compliance.csv?tenant=${tenant}`)).toMatchObject([
    {
      device: 'weekly',
      last_success_at: '2091-01-01 12:10:00+09:00',
      age: '3 days ago',
      customer_storage_bytes: '4000000000',
    },
    { device: 'daily', state: 'stale' },
    { device: `'${FORMULA}`, error: "'@no room" },
    { device: 'new', last_success_at: '' },
  ]);
});

test('a file longer than a page has every device once, and no storage figure before a sample', async () => {
  const large = await rig.addTenant();
  const names = Array.from({ length: 1001 }, (_, number) => `pc-${number}`);
  await rig.api.post(
    `/api/devices/import?tenant=${large}`,
    names.map((name) => ({ name })),
  );
  const rows = await download(`/api/reports/compliance.csv?tenant=${large}`);
  expect(rows.map(({ device }) => device).sort()).toEqual(names.sort());
  expect(rows[0]!.customer_storage_bytes).toBe('');
});

test("the usage file has a month's figures, and names the days without a sample", async () => {
  expect(await download(`/api/reports/usage.csv?tenant=${tenant}&month=2091-01`)).toMatchObject([
    {
      customer: 'Acme',
      complete: 'false',
      devices: '4',
      mean_bytes: '3000000000',
      peak_bytes: '4000000000',
      missing_days: '2091-01-03',
    },
  ]);
});

test("a report is mailed once at its hour in the customer's zone, and once after downtime", async () => {
  const fields = { name: 'Weekly', report: 'compliance', every: 'week', recipients: ['weekly@example.com'] };
  const { id, next_at } = await rig.api.post<MailingView>(`/api/mailings?tenant=${tenant}`, fields);
  expect(next_at).toBe('2091-01-07T22:00:00.000Z');
  async function mailAt(time: number) {
    rig.clock.time = new Date(time);
    await Promise.all([postDueReports(rig.context), postDueReports(rig.context)]);
    await postDueReports(rig.context);
    await deliver(rig);
    return receivers.mailbox.to('weekly@example.com');
  }
  expect(await mailAt(Date.parse(next_at) - 1)).toEqual([]);
  const [mail] = await mailAt(Date.parse(next_at));
  expect(mail).toMatchObject({
    subject: '[bkp] Compliance of Acme: 1 of 4 compliant',
    text: expect.stringContaining('Compliant | weekly | 2091-01-01 12:10 | 6 days ago'),
    attachments: [{ filename: 'compliance-2091-01-08.csv' }],
  });
  expect(rowsOf(mail!.attachments[0]!.content)).toHaveLength(4);
  expect(await mailAt(Date.parse(next_at) + 22 * DAY)).toHaveLength(2);
  await rig.api.call('DELETE', `/api/mailings/${id}`);
});

test('a new zone or hour neither repeats nor skips a report', async () => {
  const moving = await rig.addTenant();
  rig.clock.time = new Date('2091-01-30T00:00:00Z');
  const fields = { name: 'Monthly', report: 'compliance', recipients: ['moving@example.com'] };
  const { id } = await rig.api.post<MailingView>(`/api/mailings?tenant=${moving}`, fields);
  async function sentBy(time: string) {
    rig.clock.time = new Date(time);
    await postDueReports(rig.context);
    await deliver(rig);
    return receivers.mailbox.to('moving@example.com').length;
  }
  await rig.api.call('PATCH', `/api/tenants/${moving}`, { timezone: 'America/Los_Angeles' });
  expect(await sentBy('2091-02-01T14:00:00Z')).toBe(0);
  await rig.api.call('PATCH', `/api/mailings/${id}`, { hour: 5 });
  expect(await sentBy('2091-02-01T14:00:00Z')).toBe(1);
  await rig.api.call('PATCH', `/api/mailings/${id}`, { hour: 9 });
  expect(await sentBy('2091-02-02T00:00:00Z')).toBe(1);
  await rig.api.call('DELETE', `/api/mailings/${id}`);
});

test("each month's usage is mailed, also after downtime, and a customer's has only its own line", async () => {
  rig.clock.time = new Date('2091-01-31T00:00:00Z');
  const fields = { name: 'Bill', report: 'usage', recipients: ['bill@example.com'] };
  await rig.api.post(`/api/mailings?tenant=${tenant}`, fields);
  rig.clock.time = new Date('2091-03-02T00:00:00Z');
  for (let tick = 0; tick < 3; tick++) {
    await postDueReports(rig.context);
    await deliver(rig);
  }
  const mail = receivers.mailbox.to('bill@example.com');
  expect(mail.map(({ subject }) => subject)).toEqual([
    '[bkp] Storage usage in 2091-01',
    '[bkp] Storage usage in 2091-02',
  ]);
  expect(rowsOf(mail[0]!.attachments[0]!.content)).toMatchObject([{ customer: 'Acme', complete: 'true' }]);
});

test.for([
  ['day', 7, '2027-03-27T06:00:00Z', '2027-03-28T05:00:00.000Z'],
  ['day', 2, '2027-03-27T12:00:00Z', '2027-03-28T01:00:00.000Z'],
  ['day', 2, '2027-10-31T00:00:00Z', '2027-11-01T01:00:00.000Z'],
  ['month', 0, '2027-01-31T22:59:59Z', '2027-01-31T23:00:00.000Z'],
] as const)('in Paris, each %s at %i after %s is %s', ([every, hour, after, next]) => {
  expect(nextMailing({ every, hour }, 'Europe/Paris', new Date(after)).next_at.toISOString()).toBe(next);
});

test('times in a file follow a change of daylight saving', () => {
  expect(['2027-03-28T00:59:59Z', '2027-03-28T01:00:00Z'].map(timeWriter('Europe/Paris'))).toEqual([
    '2027-03-28 01:59:59+01:00',
    '2027-03-28 03:00:00+02:00',
  ]);
});
