import type { Document } from 'mongodb';
import { expect, test } from 'vitest';
import type { ImportView } from '../../coordinator/api/routes/transfer.js';
import { MANY_DEVICES } from '../../coordinator/capacity/recent-figures.js';
import { INSUFFICIENT_TREND } from '../../coordinator/capacity/trend.js';
import { migrate } from '../../coordinator/database/migrations.js';
import { blankDevice } from '../../coordinator/fleet/device-editor.js';
import { countDevices, listDevices } from '../../coordinator/fleet/device-lists.js';
import { rosterOf } from '../../coordinator/fleet/roster.js';
import { resettle } from '../../coordinator/fleet/settle.js';
import { STATES } from '../../coordinator/fleet/state.js';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { finishedJob } from '../bench/fleet/records.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { until } from '../harness/processes.js';

const rig = useRig();

/** From the database's own index, without the roster. */
async function countsByListing(tenant_id: string) {
  const count = async (query: object) =>
    (await listDevices(rig.context, { tenant_id }, { ...query, limit: 1000 })).items.length;
  const byState = await Promise.all(STATES.map(async (state) => [state, await count({ state })] as const));
  const acknowledged =
    (await count({ acknowledged: true })) - (await count({ acknowledged: true, state: 'compliant' }));
  return { ...Object.fromEntries(byState), total: await count({}), acknowledged };
}

test('counts show each write at once, whoever made it, and follow the clock both ways', async () => {
  const tenant_id = await rig.addTenant();
  const ids = await Promise.all([0, 1, 2, 3].map(() => rig.addDevice({ tenant: tenant_id })));
  const ran = (id: string, failure: { reason: 'error'; message: string } | null) =>
    resettle(rig.context, [id], (device) => ({
      ...device,
      last_run: { job_id: id, fence: 1, finished_at: rig.clock.now(), failure },
      last_success_at: rig.clock.now(),
    }));
  const inTwoDays = new Date(rig.clock.now().getTime() + 2 * DAY);
  const steps = [
    () => ran(ids[0], null),
    () => ran(ids[1], { reason: 'error', message: 'No.' }),
    () => rig.api.post(`/api/devices/${ids[1]}/acknowledgement`, { until: inTwoDays }),
    () => rig.clock.advance(36 * HOUR + 1),
    () => rig.clock.advance(-1),
    () => rig.clock.advance(12 * HOUR),
    () => rig.clock.advance(-1),
    () => rig.api.call('PATCH', `/api/devices/${ids[0]}`, { staleness_hours: 100 }),
    () => rig.api.call('DELETE', `/api/devices/${ids[1]}`),
    () => rig.api.post(`/api/devices/${ids[1]}/reinstate`),
    () => rig.addDevice({ tenant: tenant_id }),
    () => rig.context.db.devices.deleteOne({ _id: ids[3] }),
  ];
  let before = await countDevices(rig.context, { tenant_id });
  for (const step of steps) {
    await step();
    const counts = await countDevices(rig.context, { tenant_id });
    expect(counts).not.toEqual(before);
    expect(counts).toEqual(await countsByListing(tenant_id));
    expect(await rig.api.get(`/api/devices/counts?tenant=${tenant_id}`)).toEqual(counts);
    before = counts;
  }
});

test('a count is never behind a write, among many writers, nor after its change stream was cut', async () => {
  const { db, clock } = rig.context;
  const addAndCount = async (tenant_id: string, total: number) => {
    await db.devices.insertOne({ ...blankDevice(tenant_id, `${total}`, clock.now()), state_key: '1' });
    expect(await countDevices(rig.context, { tenant_id })).toMatchObject({ total });
  };
  const tenants = await Promise.all([0, 1, 2, 3].map(() => rig.addTenant()));
  await Promise.all(
    tenants.map(async (tenant) => {
      for (let total = 1; total <= 15; total++) await addAndCount(tenant, total);
    }),
  );

  const open = db.devices.db.client
    .db('admin')
    .aggregate([{ $currentOp: { idleCursors: true } }, { $match: { 'cursor.tailable': true } }]);
  const cursors = await open.map((operation: Document): unknown => operation.cursor.cursorId).toArray();
  expect(cursors.length).toBeGreaterThan(0);
  await db.devices.db.command({ killCursors: 'devices', cursors });
  await addAndCount(tenants[0], 16);
});

test('the roster knows schedules and names as they change', async () => {
  const tenant_id = await rig.addTenant();
  const id = await rig.addDevice({ tenant: tenant_id, schedule: '0 2 * * *' });
  const search = async (part: string) =>
    (await listDevices(rig.context, { tenant_id }, { search: part, limit: 10 })).items.map(({ _id }) => _id);
  expect(await search('éco')).toEqual([]);
  await rig.api.call('PATCH', `/api/devices/${id}`, { name: 'ÉCOLE (2)', schedule: '0 3 * * *' });
  expect(await search('école (')).toEqual([id]);
  expect([...(await rosterOf(rig.context)).tallyOf({ tenant_id }).schedules]).toEqual([['0 3 * * *', 1]]);
});

test("a large import answers whole, and a large customer's sums say how old they are", async () => {
  const { clock } = rig;
  const { db } = rig.context;
  const tenant = await rig.addTenant();
  const names = Array.from({ length: MANY_DEVICES + 1 }, (_, n) => `a device with a rather long name, ${n}`);
  const send = (text: string) =>
    rig.api.post<ImportView>(`/api/devices/import?tenant=${tenant}`, Buffer.from(text));
  const sheet = `name;schedule\n${names.join('\n')}\n`;
  await expect(send(`${sheet}"open`)).rejects.toThrow(/400.*a quote in row 2003/);
  const { created, ...rest } = await send(sheet);
  expect(created.map(({ name }) => name)).toEqual(names);
  expect(created[0]).toEqual(await rig.api.get(`/api/devices/${created[0].id}`));
  expect(rest).toEqual({ updated: [], errors: [], ignored_columns: [] });
  const common = await rig.api.get<ApiPage<unknown>>(`/api/devices?tenant=${tenant}&search=LONG&limit=300`);
  expect(common.items).toHaveLength(300);

  const device = (await db.devices.findOne({ _id: created[0].id }))!;
  const backUp = (fence: number) =>
    db.jobs.insertOne({ ...finishedJob(device, clock.now(), fence, false, 0), unrecorded: true });
  const read = (route: string) =>
    rig.api.get<{ as_of: string; devices: object[] }>(`/api/storage/${route}?tenant=${tenant}`);
  const growthNow = (snapshots: number) => ({ as_of: clock.now().toISOString(), devices: [{ snapshots }] });
  await backUp(1);
  const first = growthNow(1);
  expect(await read('growth')).toMatchObject(first);
  expect(await read('projection')).toMatchObject({ as_of: first.as_of, devices_counted: 0 });

  expect(await read('usage')).toMatchObject({ trend: { explanation: INSUFFICIENT_TREND.explanation } });

  clock.advance(MINUTE);
  await backUp(2);
  const explanation = `${INSUFFICIENT_TREND.explanation} As of ${first.as_of.slice(11, 16)} UTC.`;
  expect(await read('usage')).toMatchObject({ trend: { explanation } });
  await rig.api.call('PATCH', `/api/devices/${device._id}`, { name: 'renamed' });
  expect(await read('growth')).toMatchObject({ ...first, devices: [{ snapshots: 1, name: 'renamed' }] });
  expect(await read('projection')).toMatchObject({ as_of: first.as_of, devices_counted: 0 });
  const retention = { keep_last: 100, keep_daily: 0, keep_weekly: 0, keep_monthly: 0, keep_yearly: 0 };
  await rig.api.call('PATCH', `/api/tenants/${tenant}`, { retention });
  expect(await read('projection')).toMatchObject({ as_of: clock.now().toISOString(), devices_counted: 1 });

  clock.advance(5 * MINUTE);
  expect(await read('growth')).toMatchObject(first);
  await until(async () => (await read('growth')).as_of !== first.as_of);
  expect(await read('growth')).toMatchObject(growthNow(2));
  await backUp(3);
  clock.advance(HOUR + 1);
  expect(await read('growth')).toMatchObject(growthNow(3));
});

test('a period of the audit log pages through entries of the same time, each once', async () => {
  const tenant = await rig.addTenant();
  for (const step of [MINUTE, 0, 0, MINUTE, MINUTE]) {
    rig.clock.advance(step);
    await rig.addDevice({ tenant });
  }
  const read = (query: string) =>
    rig.api.get<ApiPage<{ time: string }>>(`/api/audit?tenant=${tenant}&${query}`);
  const { items: all } = await read('');
  const period = `since=${all[4].time}&before=${all[0].time}&limit=2`;
  const first = await read(period);
  const second = await read(`${period}&cursor=${first.next}`);
  expect([...first.items, ...second.items]).toEqual(all.slice(1, 5));
  expect(second.next).toBeNull();
});

test("a released database gains the indexes that fill a rare filter's page without reading the rest", async () => {
  const { db } = rig.context;
  await Promise.all([db.jobs, db.devices, db.agents, db.audit].map((one) => one.dropIndexes()));
  await db.singletons.updateOne({ _id: 'schema_version' }, { $set: { value: 0 } });
  await migrate(db);
  await rig.run((await rig.addAgent()).deviceId);
  const page = { sort: { _id: -1 }, limit: 20 } as const;
  for (const rare of [
    db.jobs.find({ state: 'canceled' }, page),
    db.jobs.find({ tenant_id: rig.tenant, state: 'canceled' }, page),
    db.jobs.find({ kind: 'restore' }, page),
    db.devices.find({ deleted: true }, page),
    db.agents.find({ 'plugins.name': { $exists: true } }),
    db.agents.find({ revoked: false, link_id: { $type: 'string' } }, page),
    db.audit.find({ status: { $gte: 400 }, tenant_id: rig.tenant }, page),
    db.audit.find({ time: { $lt: new Date(0) } }, { sort: { time: -1, _id: -1 } }),
  ])
    expect(await rare.explain('executionStats')).toMatchObject({ executionStats: { totalDocsExamined: 0 } });
});
