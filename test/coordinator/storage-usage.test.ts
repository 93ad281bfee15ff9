import { mkdirSync, renameSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY } from '../../shared/clock.js';
import { sample, type ApiUsage } from '../harness/capacity.js';
import { CoordinatorApi } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const usage = (query = '') => rig.api.get<ApiUsage>(`/api/storage/usage${query}`);

function store(key: string, bytes: number) {
  mkdirSync(dirname(join(rig.storage, key)), { recursive: true });
  writeFileSync(join(rig.storage, key), Buffer.alloc(bytes));
}

async function adminOf(tenant: string) {
  const { token } = await rig.api.post<{ token: string }>('/api/tokens', {
    name: 'own',
    role: 'admin',
    tenant,
  });
  return new CoordinatorApi(rig.api.url, token);
}

test('a sample counts each customer, and orphans only in the consolidated figure', async () => {
  const before = await sample(rig.api);
  expect(before.bytes).toBeGreaterThanOrEqual(statSync(join(rig.storage, 'bkp-fleet.json')).size);
  const [acme, idle] = [await rig.addTenant(), await rig.addTenant()];
  expect(await usage(`?tenant=${acme}`)).toMatchObject({ bytes: null, objects: null, sampled_at: null });
  store(`${acme}/one/data/aa/pack`, 1000);
  store(`${acme}/two/config`, 200);
  store(`${acme}/loose`, 30);
  store('left-over/device/pack', 50_000);

  expect(await sample(rig.api)).toMatchObject({ bytes: before.bytes + 51_230, objects: before.objects + 4 });
  expect(await usage(`?tenant=${acme}`)).toEqual({
    bytes: 1230,
    objects: 3,
    sampled_at: rig.clock.now().toISOString(),
    trend: { basis: 'insufficient', bytes_per_day: null, explanation: expect.stringContaining('6 hours') },
  });
  expect(await usage(`?tenant=${idle}`)).toMatchObject({ bytes: 0, objects: 0 });
});

test("a customer's token counts and sees its own prefix, and nothing platform-wide", async () => {
  const [own, other] = [await rig.addTenant(), await rig.addTenant()];
  const consolidated = await sample(rig.api);
  store(`${own}/device/pack`, 7);
  store(`${other}/device/pack`, 900);
  const api = await adminOf(own);

  const counted = await sample(api);
  expect(Object.keys(counted)).toEqual(['bytes', 'objects', 'sampled_at', 'trend']);
  expect(counted.bytes).toBe(7);
  expect(await api.get('/api/storage/usage')).toEqual(counted);
  expect(await api.get('/api/storage/history')).toMatchObject({ samples: [{ bytes: 7 }] });
  const month = rig.clock.now().toISOString().slice(0, 7);
  expect(await api.get(`/api/storage/report?month=${month}&cursor=${'0'.repeat(24)}`)).toMatchObject({
    complete: false,
    items: [{ tenant: own }],
  });
  expect((await api.request('GET', `/api/storage/usage?tenant=${other}`)).status).toBe(404);
  expect((await usage()).bytes).toBe(consolidated.bytes);
});

test('storage that is not mounted gives no sample, rather than one of zero', async () => {
  const before = await sample(rig.api);
  renameSync(rig.storage, `${rig.storage}.away`);
  mkdirSync(rig.storage);
  const failure = await sample(rig.api).catch(String);
  renameSync(`${rig.storage}.away`, rig.storage);
  expect(failure).toMatch(/503.*sample_failed.*mount it again/);
  expect((await usage()).bytes).toBe(before.bytes);
});

test('daily samples give a trend, a saturation date under disk and quota, and a bill', async () => {
  const now = rig.clock.now();
  const monthStart = Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 3, 1);
  const month = new Date(monthStart).toISOString().slice(0, 7);
  const tenant = await rig.addTenant();
  await rig.addDevice({ tenant });
  await rig.api.call('DELETE', `/api/devices/${await rig.addDevice({ tenant })}`);
  const leaving = await rig.addDevice({ tenant });
  for (const day of [0, 1, 3]) {
    await sample(rig.api);
    store(`${tenant}/device/pack`, 1000 * (day + 1));
    rig.clock.time = new Date(monthStart + day * DAY);
  }
  const { bytes, trend, free_bytes, saturation } = await sample(rig.api);
  const { bavail, bsize } = statfsSync(rig.storage);
  expect(trend).toMatchObject({ basis: 'measured', bytes_per_day: 1000 });
  expect((await usage(`?tenant=${tenant}`)).trend).toMatchObject({ basis: 'measured', bytes_per_day: 1000 });
  expect(free_bytes! / (bavail * bsize)).toBeCloseTo(1, 0);
  expect(saturation?.days).toBe(free_bytes! / 1000);

  await rig.api.call('PATCH', '/api/settings', { storage_quota_bytes: bytes + 20_000 });
  expect(await usage()).toMatchObject({
    free_bytes: 20_000,
    free_basis: 'quota',
    saturation: { days: 20, level: 'critical', date: new Date(monthStart + 23 * DAY).toISOString() },
  });

  await rig.api.call('DELETE', `/api/devices/${leaving}`);
  rig.clock.time = new Date(monthStart + 32 * DAY);
  await rig.addDevice({ tenant });
  const report = await rig.api.get<{ items: { missing_days: string[] }[] }>(
    `/api/storage/report?tenant=${tenant}`,
  );
  expect(report).toMatchObject({
    month,
    complete: true,
    items: [{ devices: 2, mean_bytes: 2333, peak_bytes: 4000, closing_bytes: 4000, days_sampled: 3 }],
  });
  expect(report.items[0]!.missing_days.slice(0, 2)).toEqual([`${month}-03`, `${month}-05`]);
});

test.for(['2026-13', 'March', '9999-01'])('a report for %s is refused', async (month) => {
  expect((await rig.api.request('GET', `/api/storage/report?month=${month}`)).status).toBe(400);
});
