import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import type { Principal } from '../../coordinator/access/principal.js';
import { catchUpDevices } from '../../coordinator/fleet/catch-up.js';
import { getProfile, updateProfile } from '../../coordinator/fleet/profiles.js';
import { saveDevicesByName } from '../../coordinator/fleet/save-devices.js';
import { MasterKey } from '../../coordinator/keys/master-key.js';
import { DEFAULT_RETENTION } from '../../shared/retention/policy.js';
import { CoordinatorApi } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const ADMIN = { name: 'admin', role: 'admin', scope: {} } as Principal;
const source = (name: string) => ({ name, plugin: 'files', config: { paths: [`/${name}`] } });
const keepLast = (keep_last: number) => ({
  keep_last,
  keep_daily: 0,
  keep_weekly: 0,
  keep_monthly: 0,
  keep_yearly: 0,
});

const add = async (kind: string, fields: object = {}, tenant = rig.tenant) =>
  (await rig.api.post(`/api/${kind}?tenant=${tenant}`, { name: randomUUID(), ...fields })).id;
const patch = (path: string, body: object) => rig.api.call('PATCH', `/api/${path}`, body);
const keyed = () => ({ ...rig.context, masterKey: new MasterKey(rig.masterKey) });

async function signIn(role: string, tenant?: string) {
  const { token } = await rig.api.post<{ token: string }>('/api/tokens', { name: role, role, tenant });
  return new CoordinatorApi(rig.api.url, token);
}

test('a device inherits what it does not set, and can go back to inheriting', async () => {
  const plan = { schedule: '0 2 * * *', sources: [source('home')] };
  await add('profiles', { name: 'laptops', ...plan, staleness_hours: 72, retention: { keep_last: 3 } });
  const device = `devices/${await add('devices', { schedule: null })}`;
  const inherited = {
    ...plan,
    profile: 'laptops',
    tolerance_hours: 72,
    tolerance_source: 'device',
    effective_retention: keepLast(3),
  };
  expect(await patch(device, { profile: 'laptops' })).toMatchObject(inherited);

  const own = { schedule: null, sources: [source('etc')], staleness_hours: 1, retention: keepLast(9) };
  expect(await patch(device, own)).toMatchObject({ ...own, next_due_at: null, inherited: [] });
  expect(
    await patch(device, { schedule: 'inherit', sources: [], staleness_hours: null, retention: null }),
  ).toMatchObject(inherited);
  expect(await patch(device, { profile: null })).toMatchObject({
    schedule: null,
    sources: [],
    tolerance_source: 'default',
  });
});

test("a backup saves the profile's sources", async () => {
  const agent = await rig.addAgent({ sources: [] });
  const profile = await add('profiles');
  await patch(`devices/${agent.deviceId}`, { profile });
  await patch(`profiles/${profile}`, { sources: [source('srv')] });
  await rig.run(agent.deviceId);
  expect((await (await agent.connect()).next('job')).work).toMatchObject({
    backup: { sourceNames: ['srv'] },
  });
});

test('one change reaches over a thousand devices, and spares one with a schedule of its own', async () => {
  const profile = await add('profiles', { schedule: '0 2 * * *' });
  const rows = Array.from({ length: 1100 }, (_, n) => ({
    tenant_id: rig.tenant,
    fields: { name: `pc ${n}`, profile },
  }));
  await saveDevicesByName(keyed(), ADMIN, rows);
  await add('devices', { profile, schedule: '0 5 * * *' });

  expect(await patch(`profiles/${profile}`, { schedule: '0 0 1 1 *' })).toMatchObject({ devices: 1101 });
  const next_due_at = new Date(Date.UTC(rig.clock.now().getUTCFullYear() + 1, 0));
  expect(
    await rig.context.db.devices.countDocuments({ profile_id: profile, schedule: '0 0 1 1 *', next_due_at }),
  ).toBe(1100);
  expect((await rig.api.request('DELETE', `/api/profiles/${profile}`)).status).toBe(409);
});

test('a change that a crash cut short is finished at the next tick', async () => {
  const profile = await add('profiles');
  const device = await add('devices', { profile });
  await updateProfile(rig.context, await getProfile(rig.context, {}, profile), { schedule: '0 4 * * *' });
  await catchUpDevices(rig.context);
  expect(await rig.api.get(`/api/devices/${device}`)).toMatchObject({ schedule: '0 4 * * *' });
});

test('changes made to one device at once all stay', async () => {
  const device = `devices/${await add('devices')}`;
  const changes = { schedule: '0 1 * * *', staleness_hours: 5, retention: keepLast(2), name: randomUUID() };
  await Promise.all(Object.entries(changes).map(([field, value]) => patch(device, { [field]: value })));
  expect(await rig.api.get(`/api/${device}`)).toMatchObject(changes);
});

test('saving by name refuses a bad row alone, and makes no duplicates, even when done twice at once', async () => {
  const tenant_id = await rig.addTenant();
  const rows = [
    { name: 'a' },
    { name: 'b', schedule: '* *' },
    { name: 'c' },
    { name: 'a', staleness_hours: 2 },
  ];
  const save = () =>
    saveDevicesByName(
      keyed(),
      ADMIN,
      rows.map((fields) => ({ tenant_id, fields })),
    );
  const both = (await Promise.all([save(), save()])).map((outcomes) =>
    outcomes.map(({ outcome }) => outcome),
  );
  for (const outcomes of both) expect(outcomes.filter((outcome) => outcome === 'refused')).toHaveLength(1);
  expect(both.flat().filter((outcome) => outcome === 'created')).toHaveLength(2);
  const stored = await rig.context.db.devices.find({ tenant_id }, { sort: { name: 1 } }).toArray();
  expect(stored).toMatchObject([{ name: 'a', staleness_hours: 2 }, { name: 'c' }]);
});

test("the retention in force is the device's, else its profile's, the customer's, the platform's", async () => {
  const tenant = await rig.addTenant();
  const profile = await add('profiles', {}, tenant);
  const device = `devices/${await add('devices', { profile }, tenant)}`;
  expect(await rig.api.get(`/api/${device}`)).toMatchObject({
    effective_retention: DEFAULT_RETENTION,
    retention_source: 'platform',
  });

  const levels = {
    platform: 'settings',
    tenant: `tenants/${tenant}`,
    profile: `profiles/${profile}`,
    device,
  };
  for (const [position, [retention_source, path]] of Object.entries(levels).entries()) {
    for (const retention of [{}, keepLast(0), keepLast(-1)]) {
      expect((await rig.api.request('PATCH', `/api/${path}`, { retention })).status).toBe(400);
    }
    const retention = keepLast(position + 1);
    await patch(path, { retention });
    expect(await rig.api.get(`/api/${device}`)).toMatchObject({
      effective_retention: retention,
      retention_source,
    });
  }
});

test('an operator changes no retention, neither directly nor by way of a profile', async () => {
  const operator = await signIn('operator');
  const retention = keepLast(1);
  const profile = await add('profiles', { retention });
  const [plain, member] = [await add('devices'), await add('devices', { profile })];
  const refused: [string, string, object][] = [
    ['POST', `devices?tenant=${rig.tenant}`, { name: 'new', retention }],
    ['POST', 'profiles', { name: 'new', retention }],
    ['PATCH', `devices/${plain}`, { retention }],
    ['PATCH', `devices/${plain}`, { profile }],
    ['PATCH', `devices/${member}`, { profile: null }],
    ['PATCH', `profiles/${profile}`, { retention: null }],
  ];
  for (const [method, path, body] of refused) {
    expect((await operator.request(method, `/api/${path}`, body)).body.error.message).toContain(
      'retention:manage',
    );
  }
  expect(
    (await operator.request('PATCH', `/api/profiles/${profile}`, { schedule: '@daily', retention })).status,
  ).toBe(200);
});

test("a customer's admin can neither take a platform profile nor lift its own limit", async () => {
  const theirs = await signIn('admin', rig.tenant);
  await rig.api.post('/api/profiles', { name: 'platform-wide' });
  const { body } = await theirs.request('POST', '/api/devices', { name: 'new', profile: 'platform-wide' });
  expect(body.error.code).toBe('profile_unknown');
  expect(
    (await theirs.request('PATCH', `/api/tenants/${rig.tenant}`, { max_concurrent_runs: 500 })).status,
  ).toBe(403);
});

test('settings start at their defaults, change one at a time, and refuse a lock floor above 90 days', async () => {
  const first = {
    timezone: 'UTC',
    default_staleness_hours: 36,
    lock_floor_days: 14,
    storage_quota_bytes: null,
  };
  expect(await patch('settings', {})).toMatchObject(first);
  expect(await patch('settings', { storage_quota_bytes: 1e12 })).toMatchObject({
    ...first,
    storage_quota_bytes: 1e12,
  });
  for (const bad of [
    { lock_floor_days: 91 },
    { retention: null },
    { default_staleness_hours: 0 },
    { timezone: '' },
  ]) {
    expect((await rig.api.request('PATCH', '/api/settings', bad)).status).toBe(400);
  }
  const raised = await rig.addCoordinator({ BKP_MAX_LOCK_FLOOR_DAYS: '365' });
  expect(await raised.api.call('PATCH', '/api/settings', { lock_floor_days: 365 })).toMatchObject({
    lock_floor_days: 365,
  });
});
