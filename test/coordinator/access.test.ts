import { expect, test, vi } from 'vitest';
import { loadAdminToken } from '../../coordinator/access/admin-token.js';
import { mintToken } from '../../coordinator/access/tokens.js';
import { MAX_FAILED_ATTEMPTS } from '../../coordinator/margins.js';
import { readSettings } from '../../coordinator/settings.js';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { CoordinatorApi, type ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { silentLog } from '../harness/mongo.js';

const rig = useRig();

type Minted = { id: string; token: string; tenant: string | null; expires_at: string | null };
type Entry = { action: string; status: number; details: object };

async function mint(fields: object, maker = rig.api) {
  const minted = await maker.post<Minted>('/api/tokens', { name: 'script', role: 'admin', ...fields });
  return { ...minted, api: new CoordinatorApi(rig.api.url, minted.token) };
}

const statusOf = async (api: CoordinatorApi) => (await api.request('GET', '/api/me')).status;
const after = (milliseconds: number) => new Date(rig.clock.now().getTime() + milliseconds).toISOString();
const audit = async (query: string, api = rig.api) =>
  (await api.get<ApiPage<Entry>>(`/api/audit?${query}`)).items;

test("a token's secret is given once, and is neither stored, listed nor audited", async () => {
  const { id, token, api } = await mint({ role: 'viewer' });
  expect(await api.get('/api/me')).toMatchObject({ id, role: 'viewer', permissions: ['status:read'] });
  const kept = JSON.stringify([
    await rig.context.db.tokens.find().toArray(),
    await rig.context.db.audit.find().toArray(),
    await rig.api.get('/api/tokens'),
  ]);
  expect(kept).toContain(id);
  expect(kept).not.toContain(token.slice(4));
});

test('an operator manages devices and runs them, but not customers, access, the audit log or keys', async () => {
  const { api } = await mint({ role: 'operator' });
  const { id } = await api.post(`/api/devices?tenant=${rig.tenant}`, { name: 'by an operator' });
  await api.post(`/api/devices/${id}/run`);
  for (const [method, path] of [
    ['POST', '/api/tenants'],
    ['PATCH', `/api/tenants/${rig.tenant}`],
    ['POST', '/api/tokens'],
    ['GET', '/api/audit'],
    ['POST', `/api/devices/${id}/recovery`],
  ] as const) {
    expect([path, (await api.request(method, path)).body.error.code]).toEqual([path, 'permission_missing']);
  }
});

test('a token works until it expires, which by default is in a year', async () => {
  expect((await mint({})).expires_at).toBe(after(365 * DAY));
  expect((await mint({ expires_at: null })).expires_at).toBeNull();
  await expect(mint({ expires_at: after(0) })).rejects.toThrow(/future/);
  const { api } = await mint({ expires_at: after(HOUR) });
  rig.clock.advance(HOUR - 1);
  expect(await statusOf(api)).toBe(200);
  rig.clock.advance(1);
  expect(await statusOf(api)).toBe(401);
});

test('revoking ends a token and all that were made with it, and no other', async () => {
  const [first, bystander] = [await mint({}), await mint({})];
  const second = await mint({}, first.api);
  const third = await mint({}, second.api);
  await rig.api.call('DELETE', `/api/tokens/${first.id}`);
  const statuses = await Promise.all([first, second, third, bystander].map(({ api }) => statusOf(api)));
  expect(statuses).toEqual([401, 401, 401, 200]);
});

test('a request that was let in before its token was revoked makes no token', async () => {
  const { id } = await mint({});
  await rig.api.call('DELETE', `/api/tokens/${id}`);
  const maker = { id, name: 'late', role: 'admin', scope: {}, expiresAt: null } as const;
  const request = { name: 'heir', role: 'admin', tenant: null, expiresAt: null } as const;
  await expect(mintToken(rig.context, maker, request)).rejects.toMatchObject({ code: 'unauthorized' });
  expect(await rig.context.db.tokens.countDocuments({ name: 'heir' })).toBe(0);
});

test('a token makes none that reaches further or lasts longer than itself', async () => {
  const expires_at = after(DAY);
  const { api } = await mint({ tenant: rig.tenant, expires_at });
  expect(await mint({}, api)).toMatchObject({ tenant: rig.tenant, expires_at });
  await expect(mint({ tenant: null }, api)).rejects.toThrow(/403.*platform_only/);
  await expect(mint({ tenant: await rig.addTenant() }, api)).rejects.toThrow(/404/);
  await expect(mint({ expires_at: null }, api)).rejects.toThrow(/403.*token_outlives_maker/);
  await expect(mint({ expires_at: after(DAY + 1) }, api)).rejects.toThrow(/403.*token_outlives_maker/);
});

test('wrong tokens meet a limit that passes, and that never turns a valid token away', async () => {
  const { api } = await mint({});
  const mistyped = new CoordinatorApi(rig.api.url, 'bkp_mistyped');
  rig.clock.advance(MINUTE);
  for (let count = 0; count < MAX_FAILED_ATTEMPTS; count++) expect(await statusOf(mistyped)).toBe(401);
  expect([await statusOf(mistyped), await statusOf(api), await statusOf(rig.api)]).toEqual([429, 200, 200]);
  rig.clock.advance(MINUTE);
  expect(await statusOf(mistyped)).toBe(401);
});

test('a short admin token is refused where the API would leave loopback', async () => {
  const load = (host: string) =>
    loadAdminToken(readSettings({ BKP_ADMIN_TOKEN: 'short', BKP_HTTP_HOST: host }), silentLog);
  await expect(load('0.0.0.0')).rejects.toMatchObject({ code: 'admin_token_short' });
  expect((await load('127.0.0.1'))('short')).toMatchObject({ role: 'admin' });
});

test("a customer's audit log says who changed, restored and disclosed what, and holds no secret", async () => {
  const tenant = await rig.addTenant();
  const { agent, snapshotId } = await rig.backedUpAgent({ tenant });
  const device = `/api/devices/${agent.deviceId}`;
  const { id, api } = await mint({ name: 'night shift' });
  const sources = [{ name: 'home', plugin: 'files', config: { paths: ['/hunter2'] } }];
  await api.call('PATCH', device, { schedule: '@daily', sources });
  await api.get(device);
  await api.post(`${device}/restore`, { snapshot: snapshotId });
  const { password } = await api.post<{ password: string }>(`${device}/recovery`);

  const entries = await audit(`actor=${id}`, (await mint({ tenant })).api);
  const common = { actor: { name: 'night shift' }, target: agent.deviceId, tenant, address: '127.0.0.1' };
  expect(entries).toMatchObject([
    { ...common, action: 'POST /api/devices/:id/recovery', status: 200 },
    { ...common, action: 'POST /api/devices/:id/restore', details: { body: { snapshot: snapshotId } } },
    { ...common, action: 'PATCH /api/devices/:id', details: { body: { schedule: '@daily' } } },
  ]);
  expect(JSON.stringify(entries)).not.toMatch(new RegExp(`hunter2|${password}`));
  expect(await audit(`actor=${id}&since=${after(1)}`)).toEqual([]);
});

test('the audit log names what was made, and says why a change failed', async () => {
  const { id, api } = await mint({});
  const tenant = await api.post('/api/tenants', { name: 'twice' });
  await api.request('POST', '/api/tenants', { name: 'twice' });
  expect(await audit(`actor=${id}`)).toMatchObject([
    { status: 409, error_code: 'name_taken' },
    { status: 201, target: tenant.id, tenant: tenant.id },
  ]);
});

test('an attempt that a role rules out is audited, but a token cannot fill the log with them', async () => {
  const device = await rig.addDevice();
  const { id, api } = await mint({ role: 'viewer', tenant: rig.tenant });
  const attempt = async () => (await api.request('POST', `/api/devices/${device}/recovery`)).status;
  expect(await attempt()).toBe(403);
  expect(await audit(`actor=${id}&tenant=${rig.tenant}`)).toMatchObject([
    {
      action: 'POST /api/devices/:id/recovery',
      target: device,
      status: 403,
      error_code: 'permission_missing',
    },
  ]);
  for (let count = 0; count < MAX_FAILED_ATTEMPTS; count++) expect(await attempt()).toBe(403);
  expect(await audit(`actor=${id}`)).toHaveLength(MAX_FAILED_ATTEMPTS);
});

test("what spans customers is in each one's audit log, with its own devices only", async () => {
  const tenants = [await rig.addTenant(), await rig.addTenant()];
  const { id, api } = await mint({});
  const rows = tenants.map((customer) => ({ customer, name: 'imported' }));
  const { created } = await api.post<{ created: { id: string }[] }>('/api/devices/import', rows);
  const devices = created.map((device) => device.id);
  await api.post('/api/enrollments', { devices });

  for (const [position, tenant] of tenants.entries()) {
    const entries = await audit(`actor=${id}`, (await mint({ tenant })).api);
    const own = { count: 1, devices: [devices[position]] };
    expect(entries).toMatchObject([
      { action: 'POST /api/enrollments', status: 201, details: { result: own } },
      { action: 'POST /api/devices/import', status: 200, details: { result: { created: own } } },
    ]);
    expect(JSON.stringify(entries)).not.toContain(devices[1 - position]);
  }
});

test('what the audit log cannot record does not happen', async () => {
  const collection = Object.getPrototypeOf(rig.context.db.audit) as typeof rig.context.db.audit;
  const { insertOne } = collection;
  const failing = vi.spyOn(collection, 'insertOne').mockImplementation(function (
    this: typeof collection,
    ...given
  ) {
    return this.collectionName === 'audit' ? Promise.reject(new Error('full')) : insertOne.apply(this, given);
  });
  const { status } = await rig.api.request('POST', '/api/tenants', { name: 'unseen' });
  failing.mockRestore();
  expect([status, await rig.context.db.tenants.countDocuments({ name: 'unseen' })]).toEqual([500, 0]);
});
