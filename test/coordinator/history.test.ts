import { expect, test } from 'vitest';
import { FEW_DEVICES } from '../../coordinator/fleet/agent-lists.js';
import { blankDevice } from '../../coordinator/fleet/device-editor.js';
import { newJob, type Job } from '../../coordinator/jobs/job.js';
import { AttemptLog, type Lease } from '../../shared/generated/bkp/v1/job.js';
import { CoordinatorApi, type ApiPage } from '../harness/coordinator-api.js';
import { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();

type Listed = { id: string; name: string; device_name: string; tenant_name: string };
type Log = { attempts: { lines: { message: string }[]; lines_left_out: number }[] };

const list = async (path: string) => (await rig.api.get<ApiPage<Listed>>(path)).items;
const logOf = async ({ jobId }: Lease) => (await rig.api.get<Log>(`/api/jobs/${jobId}/log`)).attempts;

function logWith(lease: Lease, ...messages: string[]) {
  const lines = messages.map((message) => ({ message, level: 'info' }));
  return AttemptLog.fromPartial({ lease, lines, written: lines.length });
}

test('a search takes its text literally, in any case', async () => {
  const tenant = await rig.addTenant();
  for (const name of ['web.1', 'webx1', 'A (WEB.1)', 'c:\\[x]'])
    await rig.api.post(`/api/devices?tenant=${tenant}`, { name });
  const found = async (text: string) =>
    (await list(`/api/devices?tenant=${tenant}&search=${encodeURIComponent(text)}`)).map(({ name }) => name);

  expect(await found('web.1')).toEqual(['A (WEB.1)', 'web.1']);
  expect(await found('\\[')).toEqual(['c:\\[x]']);
  expect(await found('.*')).toEqual([]);
});

test('agents and jobs carry their names, and agents are found by device and by presence', async () => {
  const tenant = (await rig.api.post('/api/tenants', { name: 'Named' })).id;
  const { agent: online } = await rig.startBackup({ tenant });
  const offline = await rig.addAgent({ tenant });
  await rig.api.call('PATCH', `/api/devices/${online.deviceId}`, { name: 'Reception' });
  const agents = async (query: string) =>
    (await list(`/api/agents?tenant=${tenant}&${query}`)).map(({ id }) => id);

  const names = { device_name: 'Reception', tenant_name: 'Named' };
  expect(await rig.api.get(`/api/agents/${online.agentId}`)).toMatchObject({ ...names, online: true });
  expect(await list(`/api/jobs?tenant=${tenant}`)).toMatchObject([names]);
  expect(await agents('online=true')).toEqual([online.agentId]);
  expect(await agents('online=false')).toEqual([offline.agentId]);
  expect(await agents('search=cept')).toEqual([online.agentId]);
  expect(await agents('search=cept&online=false')).toEqual([]);
});

test('snapshots are listed newest first, and from a time back', async () => {
  const { agent, snapshotId } = await rig.backedUpAgent();
  const url = `/api/devices/${agent.deviceId}/snapshots`;
  expect(await rig.api.get(`${url}/latest`)).toMatchObject({ id: snapshotId, paths: ['/home'] });

  const record = (await rig.context.db.snapshots.findOne({ snapshot_id: snapshotId }))!;
  const later = { _id: 'f'.repeat(24), snapshot_id: 'later', time: new Date('2999-01-01') };
  await rig.context.db.snapshots.insertOne({ ...record, ...later });
  expect(await list(`${url}?order=newest`)).toMatchObject([{ id: 'later' }, { id: snapshotId }]);
  expect(await list(`${url}?order=newest&before=2999-01-01`)).toMatchObject([{ id: snapshotId }]);
  expect(await list(`${url}?source=other`)).toEqual([]);
});

test('the log of an attempt is kept once, cut to size, and only from its own device', async () => {
  const { link, lease } = await rig.startBackup();
  const stranger = await (await rig.addAgent()).connect();
  for (const log of [logWith(lease, 'one', 'two'), logWith(lease, 'one')]) link.send({ $case: 'log', log });
  stranger.send({ $case: 'log', log: logWith(lease, 'forged', 'forged', 'forged') });
  await Promise.all([link.settle(), stranger.settle()]);
  expect(await logOf(lease)).toMatchObject([{ attempt: 1, lines: [{ message: 'one' }, { message: 'two' }] }]);

  const flood = logWith(lease, ...Array<string>(300).fill('x'.repeat(900)));
  flood.lines[0] = { ...flood.lines[0]!, time: Number.MAX_SAFE_INTEGER, level: 'odd' };
  await link.report(lease, {
    log: flood,
    failures: [{ source: 'home', code: 'x', message: 'No.', permanent: false }],
  });
  const [attempt] = await logOf(lease);
  expect(attempt).toMatchObject({ errors: ['home: No.'], lines_left_out: 100 });
  expect(attempt!.lines[0]).toMatchObject({ level: 'info', message: 'x'.repeat(500) });
});

test('a canceled job keeps its log, which a viewer may not read', async () => {
  const { link, lease } = await rig.startBackup();
  await rig.api.post(`/api/jobs/${lease.jobId}/cancel`);
  link.send({ $case: 'log', log: logWith(lease, 'stopped') });
  await link.settle();
  expect(await logOf(lease)).toMatchObject([{ lines: [{ message: 'stopped' }] }]);

  const { token } = await rig.api.post<{ token: string }>('/api/tokens', { name: 'v', role: 'viewer' });
  const viewer = new CoordinatorApi(rig.api.url, token);
  expect((await viewer.request('GET', `/api/jobs/${lease.jobId}/log`)).status).toBe(403);
});

test("the calendar counts backups by the day in the customer's zone, across a change of clocks", async () => {
  const tenant = (await rig.api.post('/api/tenants', { name: 'Paris', timezone: 'Europe/Paris' })).id;
  const device = { _id: await rig.addDevice({ tenant }), tenant_id: tenant };
  const ended = (time: string, state: Job['state'], kind: Job['kind'] = 'backup') => ({
    ...newJob(device, kind, new Date(time)),
    state,
    finished_at: new Date(time),
  });
  await rig.context.db.jobs.insertMany([
    ended('2026-03-28T22:59:59Z', 'succeeded'),
    ended('2026-03-28T23:00:00Z', 'failed'),
    ended('2026-03-29T21:59:59Z', 'succeeded'),
    ended('2026-03-29T22:00:00Z', 'canceled'),
    ended('2026-03-29T22:30:00Z', 'failed', 'restore'),
  ]);
  rig.clock.time = new Date('2026-03-30T12:00:00Z');

  const day = { start: '2026-03-28T23:00:00.000Z', end: '2026-03-29T22:00:00.000Z' };
  expect(await rig.api.get(`/api/devices/${device._id}/calendar?days=3`)).toMatchObject({
    zone: 'Europe/Paris',
    days: [
      { date: '2026-03-28', succeeded: 1, failed: 0, canceled: 0 },
      { date: '2026-03-29', succeeded: 1, failed: 1, canceled: 0, ...day },
      { date: '2026-03-30', succeeded: 0, failed: 0, canceled: 1 },
    ],
  });
  expect(await list(`/api/jobs?device_id=${device._id}&since=${day.start}&before=${day.end}`)).toMatchObject([
    { state: 'succeeded' },
    { state: 'failed' },
  ]);
});

test('a search for agents fills its pages, however many of the matching devices have none', async () => {
  const tenant = await rig.addTenant();
  const names = Array.from({ length: FEW_DEVICES + 1 }, (_, number) => `till-${number}`);
  const devices = [...names, 'office'].map((name) => blankDevice(tenant, name, rig.clock.now()));
  await rig.context.db.devices.insertMany(devices);
  const agents: string[] = [];
  for (const { _id } of devices.slice(-3).reverse()) {
    agents.push((await ScriptedAgent.enroll(await rig.tokenFor(_id))).agentId);
  }
  const tills = agents.slice(1).sort();
  const search = (query: string) => rig.api.get(`/api/agents?tenant=${tenant}&search=TILL&limit=1&${query}`);
  expect(await search('')).toMatchObject({ items: [{ id: tills[0] }], next: tills[0] });
  expect(await search(`cursor=${tills[0]}`)).toMatchObject({ items: [{ id: tills[1] }], next: null });
  expect(await search('online=true')).toEqual({ items: [], next: null });
});
