import { expect, test } from 'vitest';
import { ROUTES } from '../../coordinator/api/server.js';
import { CoordinatorApi, type ApiError, type ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { until } from '../harness/processes.js';

const rig = useRig();
const source = (config: object, more: object = {}) => ({ name: 'home', plugin: 'files', config, ...more });

test('every route but /healthz and those that sign in needs a token or a session', async () => {
  const stranger = new CoordinatorApi(rig.api.url, '');
  for (const { method, path } of ROUTES.filter(({ permission }) => permission !== null)) {
    const reply = await stranger.request(method, path);
    expect([path, reply.status, reply.body.error.code]).toEqual([path, 401, 'unauthorized']);
  }
  expect((await fetch(`${rig.api.url}/api/tenants`)).status).toBe(401);
  expect((await fetch(`${rig.api.url}/healthz`)).status).toBe(200);
});

test('a device comes back as it was given, and a change touches only what it names', async () => {
  const fields = { name: '$where <b>é</b>', schedule: '@daily', sources: [source({ paths: ['/$home'] })] };
  const { id } = await rig.api.post(`/api/devices?tenant=${rig.tenant}`, fields);
  const stored = { ...fields, schedule: '0 0 * * *', online: false, working_copy_bytes: null };
  expect(await rig.api.call('PATCH', `/api/devices/${id}`, {})).toMatchObject(stored);
  const renamed = await rig.api.call('PATCH', `/api/devices/${id}`, { name: 'renamed' });
  expect(renamed).toMatchObject({ ...stored, name: 'renamed' });
});

test('a name is taken within its customer only, and is free again once its device is deleted', async () => {
  const add = (tenant: string) =>
    rig.api.request<{ id: string }>('POST', `/api/devices?tenant=${tenant}`, { name: 'web' });
  const first = await add(rig.tenant);
  expect((await add(rig.tenant)).status).toBe(409);
  expect((await add(await rig.addTenant())).status).toBe(201);
  await rig.api.call('DELETE', `/api/devices/${first.body.id}`);
  expect((await rig.api.request('GET', `/api/devices/${first.body.id}`)).status).toBe(404);
  expect((await add(rig.tenant)).status).toBe(201);
});

test.for<[string, object, RegExp]>([
  ['no name', { name: undefined }, /name/],
  ['an operator for a name', { name: { $gt: '' } }, /name/],
  ['a misspelt field', { shedule: '* * * * *' }, /shedule/],
  ['four cron fields', { schedule: '/15 * * *' }, /4 were found/],
  ['a relative path', { sources: [source({ paths: ['home'] })] }, /sources\.0\.config\.paths\.0.*absolute/],
  ['an unknown plugin', { sources: [source({}, { plugin: 'constructor' })] }, /plugin.*files/],
  ['two sources of one name', { sources: [1, 2].map(() => source({ paths: ['/'] })) }, /name of its own/],
  ['a body over the limit', { name: 'x'.repeat(1 << 20) }, /at most 1048576 bytes/],
])('a device with %s is refused, and the cause is named', async ([, fields, cause]) => {
  const reply = await rig.api.request('POST', `/api/devices?tenant=${rig.tenant}`, { name: 'a', ...fields });
  expect(reply.status).toBe(400);
  expect(reply.body.error.message).toMatch(cause);
});

test.for<[string, string, object | undefined, number]>([
  ['POST', '/api/devices', { name: 'nobody’s' }, 400],
  ['POST', '/api/tenants', { name: 'a', timezone: 'Mars/Olympus' }, 400],
  ['POST', '/api/tenants', undefined, 400],
  ['GET', '/api/devices?tennant=x', undefined, 400],
  ['GET', '/api/devices?tenant[$ne]=x', undefined, 400],
  ['GET', '/api/devices?limit=1001', undefined, 400],
  ['GET', '/api/devices?cursor=x', undefined, 400],
  ['GET', '/api/devices/%ff', undefined, 400],
  ['GET', '/api/devices?tenant=', undefined, 404],
  ['GET', '/api/jobs/nonsense', undefined, 404],
  ['GET', '/api/nonsense', undefined, 404],
])('%s %s with %j answers %i in the one error shape', async ([method, path, body, status]) => {
  const error = { code: expect.any(String), message: expect.any(String) };
  expect(await rig.api.request(method, path, body)).toEqual({ status, body: { error } });
});

test('a body must be JSON, and may be empty where none is needed', async () => {
  const post = (path: string, type: string, body: string) => {
    const headers = { authorization: `Bearer ${rig.api.token}`, 'content-type': type };
    return fetch(rig.api.url + path, { method: 'POST', headers, body });
  };
  expect((await post(`/api/devices/${await rig.addDevice()}/run`, 'application/json', '')).status).toBe(200);
  expect((await post('/api/tenants', 'application/json', '{"name":')).status).toBe(400);
  const asText = (await (await post('/api/tenants', 'text/plain', '{"name":"a"}')).json()) as ApiError;
  expect(asText.error.message).toContain('Content-Type');
});

test('paging gives every item once, oldest device first and newest job first', async () => {
  const tenant = await rig.addTenant();
  const [devices, jobs]: [string[], string[]] = [[], []];
  for (let count = 0; count < 4; count++) {
    devices.push(await rig.addDevice({ tenant }));
    jobs.push((await rig.run(devices[count]!)).id);
  }
  async function walk(list: string, cursor = ''): Promise<string[]> {
    const page = await rig.api.get<ApiPage<{ id: string }>>(`/api/${list}?tenant=${tenant}&limit=2${cursor}`);
    return [
      ...page.items.map(({ id }) => id),
      ...(page.next ? await walk(list, `&cursor=${page.next}`) : []),
    ];
  }
  expect(await walk('devices')).toEqual(devices.sort());
  expect(await walk('jobs')).toEqual(jobs.sort().reverse());
});

test("an agent's reports show on its device, with a warning for each path that its policy forbids", async () => {
  const tenant = await rig.addTenant();
  const agent = await rig.addAgent({ tenant, sources: ['home', 'etc'] });
  const policyJson = JSON.stringify({ version: 1, read_paths: ['/home'] });
  const link = await agent.connect({ version: '9.9', policyJson });
  const workingCopies = [
    { source: 'home', bytes: 30 },
    { source: 'etc', bytes: 12 },
  ];
  link.send({ $case: 'heartbeat', heartbeat: { workingCopies, policyJson: '' } });

  const device = () => rig.api.get<{ working_copy_bytes: number | null }>(`/api/devices/${agent.deviceId}`);
  await until(async () => (await device()).working_copy_bytes);
  expect(await device()).toMatchObject({ online: true, source_warnings: [{ source: 'etc' }] });
  expect(await rig.api.get(`/api/agents?tenant=${tenant}`)).toMatchObject({
    items: [{ device_id: agent.deviceId, version: '9.9', working_copy_bytes: 42 }],
  });
});
