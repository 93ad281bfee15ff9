import { randomBytes } from 'node:crypto';
import { status } from '@grpc/grpc-js';
import { expect, onTestFinished, test } from 'vitest';
import { quotaConcerns } from '../../coordinator/attention/space.js';
import { claimDeviceQuota } from '../../coordinator/storage/device-quota.js';
import { Reserve } from '../../coordinator/storage/reserve.js';
import type { Lease } from '../../shared/generated/bkp/v1/job.js';
import { idOf, keyOf } from '../../shared/repository/layout.js';
import { sample } from '../harness/capacity.js';
import { CoordinatorApi } from '../harness/coordinator-api.js';
import type { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const refusal = (words: string) => ({
  code: status.FAILED_PRECONDITION,
  details: expect.stringContaining(words),
});

async function upload({ agent, lease }: { agent: ScriptedAgent; lease: Lease }, bytes: number) {
  const pack = randomBytes(bytes);
  await agent.http('PUT', await agent.signPack(lease, keyOf('data', idOf(pack)), pack), pack);
}

test("signing stops at a customer's quota, between samples and under racing devices, and for nobody else", async () => {
  const { id: tenant } = await rig.api.post('/api/tenants', { name: 'Small', storage_quota_bytes: 5500 });
  const runs = [await rig.startBackup({ tenant }), await rig.startBackup({ tenant })];
  const racing = await Promise.allSettled(runs.flatMap((run) => [1, 2, 3, 4].map(() => upload(run, 1000))));
  expect(racing.filter((each) => each.status === 'fulfilled')).toHaveLength(5);
  await expect(upload(runs[0]!, 1000)).rejects.toMatchObject(refusal('quota of 5500 bytes'));
  await upload(await rig.startBackup(), 10_000);

  // What a sample has counted is not counted again.
  await sample(rig.api);
  await upload(runs[0]!, 500);
  await expect(upload(runs[0]!, 1)).rejects.toMatchObject(refusal('quota'));
  await rig.api.call('PATCH', `/api/tenants/${tenant}`, { storage_quota_bytes: null });
  await upload(runs[0]!, 10_000);
});

test("signing stops at the platform's quota, for all customers together, at no cost to their own quotas", async () => {
  const { id: tenant } = await rig.api.post('/api/tenants', { name: 'Capped', storage_quota_bytes: 6000 });
  const runs = [await rig.startBackup({ tenant }), await rig.startBackup()];
  for (const run of runs) await upload(run, 2);
  await sample(rig.api);
  const { bytes } = await rig.api.get<{ bytes: number }>('/api/storage/usage');
  const setQuota = (storage_quota_bytes: number | null) =>
    rig.api.call('PATCH', '/api/settings', { storage_quota_bytes });
  onTestFinished(async () => void (await setQuota(null)));
  await setQuota(bytes + 2500);

  const racing = await Promise.allSettled(runs.flatMap((run) => [1, 2].map(() => upload(run, 1000))));
  expect(racing.filter((each) => each.status === 'fulfilled')).toHaveLength(2);
  for (let count = 0; count < 10; count++) {
    await expect(upload(runs[0]!, 1000)).rejects.toMatchObject(refusal('platform has reached'));
  }
  await sample(rig.api);
  await upload(runs[1]!, 500);
  await expect(upload(runs[1]!, 1)).rejects.toMatchObject(refusal('platform has reached'));
  await setQuota(null);
  await upload(runs[1]!, 1000);
});

test("a customer's own admin cannot change its quota", async () => {
  const { id: tenant } = await rig.api.post('/api/tenants', { name: 'Bound', storage_quota_bytes: 1 });
  const { token } = await rig.api.post<{ token: string }>('/api/tokens', {
    name: 'a',
    role: 'admin',
    tenant,
  });
  const own = new CoordinatorApi(rig.api.url, token);
  expect(await own.request('PATCH', `/api/tenants/${tenant}`, { storage_quota_bytes: null })).toMatchObject({
    status: 403,
  });
  expect(await own.get(`/api/tenants/${tenant}`)).toMatchObject({ storage_quota_bytes: 1 });
});

test("signing stops at a device's quota, on all coordinators together, whether or not the packs are sent", async () => {
  const { address, stop } = await rig.addCoordinator();
  onTestFinished(stop);
  const run = await rig.startBackup();
  const path = `/api/devices/${run.agent.deviceId}/quota`;
  expect(await rig.api.get(path)).toMatchObject({ quota_bytes: null, effective_bytes: 10e12, used_bytes: 0 });
  await rig.api.call('PATCH', path, { quota_bytes: 5500 });
  await expect(upload(run, 5501)).rejects.toMatchObject(refusal('raise its quota_bytes'));

  const signOnly = (agent: ScriptedAgent, pack = randomBytes(1000)) =>
    agent.signPack(run.lease, keyOf('data', idOf(pack)), pack);
  const agents = [run.agent, run.agent.with({ address })];
  const racing = await Promise.allSettled(agents.flatMap((agent) => [1, 2, 3, 4].map(() => signOnly(agent))));
  expect(racing.filter((each) => each.status === 'fulfilled')).toHaveLength(5);
  await upload(run, 500);
  expect(await rig.api.get(path)).toMatchObject({ used_bytes: 5500, used_objects: 6 });
  await upload(await rig.startBackup(), 10_000);

  const concerns = async () =>
    (await quotaConcerns(rig.context, {})).filter(({ device_id }) => device_id === run.agent.deviceId);
  expect(await concerns()).toMatchObject([{ message: expect.stringContaining('quota of 5500 bytes') }]);
  // A sample forgives what was never sent, and keeps what was.
  await sample(rig.api);
  expect(await rig.api.get(path)).toMatchObject({ used_bytes: 500, used_objects: 1 });
  await expect(upload(run, 5001)).rejects.toMatchObject(refusal('quota'));
  await rig.api.call('PATCH', path, { quota_bytes: null });
  expect(await concerns()).toEqual([]);
  await upload(run, 5001);
});

test('a pack that is signed again for another try counts once', async () => {
  const { agent, lease } = await rig.startBackup();
  const pack = randomBytes(1000);
  for (let count = 0; count < 3; count++) await agent.signPack(lease, keyOf('data', idOf(pack)), pack);
  expect(await rig.api.get(`/api/devices/${agent.deviceId}/quota`)).toMatchObject({ used_bytes: 1000 });
});

test("the platform's default also limits a device's objects, and a pack that another quota refuses is not counted", async () => {
  const { id: tenant } = await rig.api.post('/api/tenants', { name: 'Tiny', storage_quota_bytes: 100 });
  const run = await rig.startBackup({ tenant });
  const setDefault = (device_quota_objects: number) =>
    rig.api.call('PATCH', '/api/settings', { device_quota_objects });
  onTestFinished(async () => void (await setDefault(1_000_000)));
  await setDefault(2);
  await expect(upload(run, 101)).rejects.toMatchObject(refusal('This customer'));
  for (const bytes of [20, 21]) await upload(run, bytes);
  await expect(upload(run, 22)).rejects.toMatchObject(refusal('the setting device_quota_objects'));
});

test('a device without a quota of its own leaves others as much free space as it has taken that day', async () => {
  const [greedy, other] = [await rig.startBackup(), await rig.startBackup()];
  let free = 10_000;
  const gauge = () => Promise.resolve({ basis: 'file_system' as const, bytes: free, explanation: '' });
  const reserve = new Reserve(gauge, () => Promise.resolve(0), 0);
  async function store({ agent }: typeof greedy, bytes: number) {
    await agent.open();
    await reserve.claim(bytes);
    await claimDeviceQuota({ ...rig.context, reserve }, agent.deviceId, bytes);
    free -= bytes;
  }
  for (let pack = 0; pack < 5; pack++) await store(greedy, 1000);
  await expect(store(greedy, 1000)).rejects.toMatchObject({ code: 'device_share_reached' });
  await store(other, 2000);
  await rig.api.call('PATCH', `/api/devices/${greedy.agent.deviceId}/quota`, { quota_bytes: 9000 });
  await store(greedy, 1000);
});

test('signing stops at the free-space reserve', async () => {
  const { address } = await rig.addCoordinator({
    BKP_STORAGE_RESERVE_BYTES: String(Number.MAX_SAFE_INTEGER),
  });
  const { agent, lease } = await rig.startBackup();
  await expect(upload({ agent: agent.with({ address }), lease }, 1)).rejects.toMatchObject(
    refusal('nearly full'),
  );
});
