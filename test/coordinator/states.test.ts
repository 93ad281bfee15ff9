import { expect, test } from 'vitest';
import { newId } from '../../coordinator/database/ids.js';
import { stateKey } from '../../coordinator/fleet/state.js';
import { HOUR, MINUTE } from '../../shared/clock.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { startBackups, succeed, type ApiDevice } from '../harness/fleet-life.js';

const rig = useRig();
const MISSING = { source: 'home', code: 'path_missing', message: '/home is missing.', permanent: true };

const read = (id: string) => rig.api.get<ApiDevice>(`/api/devices/${id}`);
const patch = (path: string, body: object) => rig.api.call('PATCH', `/api/${path}`, body);
const list = async (query: string) =>
  (await rig.api.get<ApiPage<ApiDevice>>(`/api/devices?${query}`)).items.map(({ id }) => id);

async function backUp(device_id: string) {
  await rig.run(device_id);
  const [job] = await startBackups(
    rig.context,
    await rig.context.db.jobs.find({ device_id, state: 'pending' }).toArray(),
  );
  await succeed(rig.context, job!);
  return device_id;
}

test('a device goes from never backed up to compliant, and by the clock alone to stale', async () => {
  const { agent, link, lease } = await rig.startBackup({ schedule: '0 2 * * *' });
  const id = agent.deviceId;
  expect(await read(id)).toMatchObject({
    state: 'never_backed_up',
    severity: 'medium',
    reason: 'incomplete',
    stale_at: null,
  });

  await agent.commit(lease, await agent.upload(lease, 'content'));
  rig.clock.advance(MINUTE);
  await link.report(lease);
  const last_success_at = rig.clock.now().toISOString();
  expect(await read(id)).toMatchObject({
    state: 'compliant',
    severity: 'none',
    reason: null,
    last_success_at,
  });

  rig.clock.advance(42 * HOUR + 1);
  expect(await read(id)).toMatchObject({
    state: 'stale',
    severity: 'medium',
    reason: 'offline',
    last_success_at,
  });
});

test('only a backup that has ended for good makes a device failing, and the next success clears that', async () => {
  const { agent, link } = await rig.backedUpAgent();
  const id = agent.deviceId;
  const nextLease = async () => (await link.next('job')).lease!;

  await rig.api.post(`/api/devices/${id}/restore`, { snapshot: 'latest' });
  await link.report(await nextLease(), { failures: [MISSING] });
  await rig.run(id);
  await rig.api.post(`/api/jobs/${(await nextLease()).jobId}/cancel`);
  await rig.run(id);
  await link.report(await nextLease(), { failures: [{ ...MISSING, permanent: false }] });
  expect((await read(id)).state).toBe('compliant');

  // Asking again ends the wait for the retry.
  await rig.run(id);
  await link.report(await nextLease(), { failures: [MISSING] });
  const explanation = expect.stringContaining('home: /home is missing.');
  expect(await read(id)).toMatchObject({ state: 'failing', severity: 'high', reason: 'error', explanation });

  await rig.run(id);
  const lease = await nextLease();
  await agent.commit(lease, await agent.upload(lease, 'more'));
  await link.report(lease);
  expect((await read(id)).state).toBe('compliant');
});

test('a run that leaves one source incomplete fails, and is no success', async () => {
  const { agent, link, lease } = await rig.startBackup();
  await agent.commit(lease, await agent.upload(lease, 'content'), { complete: false });
  await link.report(lease);
  expect(await read(agent.deviceId)).toMatchObject({
    state: 'failing',
    reason: 'incomplete',
    last_success_at: null,
  });
});

test('a run counts even if its coordinator died just as it ended', async () => {
  const { agent, lease } = await rig.startBackup();
  const ended = { state: 'succeeded', finished_at: rig.clock.now(), unrecorded: true } as const;
  await rig.context.db.jobs.updateOne({ _id: lease.jobId }, { $set: ended });
  expect((await read(agent.deviceId)).state).toBe('compliant');
});

test('lists filter, sort, page and count by state', async () => {
  const tenant = await rig.addTenant();
  const compliant = await backUp(await rig.addDevice({ tenant, schedule: '0 3 * * 1' }));
  const stale = await backUp(await rig.addDevice({ tenant, schedule: '0 2 * * *' }));
  const never_backed_up = await rig.addDevice({ tenant });
  const { agent, link, lease } = await rig.startBackup({ tenant });
  await link.report(lease, { failures: [MISSING] });
  await rig.api.call('DELETE', `/api/devices/${await rig.addDevice({ tenant })}`);
  rig.clock.advance(72 * HOUR);

  const worstFirst = { failing: agent.deviceId, never_backed_up, stale, compliant };
  for (const [state, id] of Object.entries(worstFirst))
    expect(await list(`tenant=${tenant}&state=${state}`)).toEqual([id]);
  async function walk(sort: string, cursor = ''): Promise<ApiDevice[]> {
    const page = await rig.api.get<ApiPage<ApiDevice>>(
      `/api/devices?tenant=${tenant}&sort=${sort}&limit=1${cursor}`,
    );
    return [...page.items, ...(page.next ? await walk(sort, `&cursor=${page.next}`) : [])];
  }
  const byState = await walk('state');
  expect(byState.map(({ state, id }) => [state, id])).toEqual(Object.entries(worstFirst));
  expect((await walk('name')).map(({ name }) => name)).toEqual(byState.map(({ name }) => name).sort());
  const counts = { total: 4, failing: 1, never_backed_up: 1, stale: 1, compliant: 1, acknowledged: 0 };
  expect(await rig.api.get(`/api/devices/counts?tenant=${tenant}`)).toEqual(counts);
});

test("the filter follows a change of the platform's default, of a profile and of the device", async () => {
  const tenant = await rig.addTenant();
  const id = await backUp(await rig.addDevice({ tenant }));
  const profile = (await rig.api.post('/api/profiles', { name: 'lenient', staleness_hours: 100 })).id;
  rig.clock.advance(40 * HOUR);
  async function expectState(state: string, tolerance_hours: number) {
    expect(await read(id)).toMatchObject({ state, tolerance_hours });
    expect(await list(`tenant=${tenant}&state=${state}`)).toEqual([id]);
  }

  await expectState('stale', 36);
  await patch('settings', { default_staleness_hours: null });
  await expectState('compliant', 42);
  await patch('settings', { default_staleness_hours: 36 });
  await expectState('stale', 36);
  await patch(`devices/${id}`, { profile });
  await expectState('compliant', 100);
  await patch(`profiles/${profile}`, { staleness_hours: 0.5 });
  await expectState('stale', 0.5);
  await patch(`devices/${id}`, { staleness_hours: 41 });
  await expectState('compliant', 41);
});

test('an acknowledgement leaves the state true, and ends at its date or with a success', async () => {
  const tenant = await rig.addTenant();
  const id = await rig.addDevice({ tenant });
  const path = `/api/devices/${id}/acknowledgement`;
  const inAnHour = () => new Date(rig.clock.now().getTime() + HOUR).toISOString();

  const known = { until: inAnHour(), note: 'in repair' };
  expect(await rig.api.post(path, known)).toMatchObject({ state: 'never_backed_up', acknowledgement: known });
  expect(await rig.api.get(`/api/devices/counts?tenant=${tenant}`)).toMatchObject({
    never_backed_up: 1,
    acknowledged: 1,
  });
  expect(await list(`tenant=${tenant}&acknowledged=true`)).toEqual([id]);
  expect(await list(`tenant=${tenant}&acknowledged=false`)).toEqual([]);

  rig.clock.advance(HOUR);
  expect(await read(id)).toMatchObject({ acknowledgement: null });
  expect(await list(`tenant=${tenant}&acknowledged=false`)).toEqual([id]);
  expect((await rig.api.request('POST', path, known)).status).toBe(400);

  await rig.api.post(path, { until: inAnHour() });
  expect(await rig.api.call('DELETE', path)).toMatchObject({ acknowledgement: null });
  await rig.api.post(path, { until: inAnHour() });
  expect(await read(await backUp(id))).toMatchObject({ acknowledgement: null });
});

test('a page or a count by state reads no more devices than it shows', async () => {
  const { devices } = rig.context.db;
  const tenant = await rig.addTenant();
  const model = (await devices.findOne({ _id: await rig.addDevice({ tenant }) }))!;
  const copies = Array.from({ length: 500 }, newId).map((_id) => ({ ...model, _id, name: _id }));
  await devices.insertMany(copies.map((copy) => ({ ...copy, state_key: stateKey(copy, null) })));
  // A device that has changed is read once.
  await rig.api.get('/api/devices/counts');

  await devices.db.setProfilingLevel('all');
  const queries = ['state=stale', 'state=never_backed_up', 'sort=state', 'sort=name'];
  for (const scope of ['', `tenant=${tenant}`]) {
    for (const query of queries) await list(`limit=5&${query}&${scope}`);
    await rig.api.get(`/api/devices/counts?${scope}`);
  }
  await devices.db.setProfilingLevel('off');
  const reads = await devices.db.collection('system.profile').find({ ns: devices.namespace }).toArray();
  expect(reads.length).toBeGreaterThan(2 * queries.length);
  expect(reads.filter(({ docsExamined }) => docsExamined > 20)).toEqual([]);
});
