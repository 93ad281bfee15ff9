import { expect, test } from 'vitest';
import { transfersSince } from '../../coordinator/capacity/growth.js';
import { TRANSFER_WINDOW, transferredTrend } from '../../coordinator/capacity/trend.js';
import { fromNow } from '../../coordinator/context.js';
import { DAY, MINUTE } from '../../shared/clock.js';
import type { ApiEstimate } from '../harness/capacity.js';
import type { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';
import { noise } from '../harness/workbench.js';

const rig = useRig();
const estimate = (device: string, more = '') =>
  rig.api.get<ApiEstimate>(`/api/storage/estimate?device_id=${device}${more}`);

let seed = 0;

/** Gives the bytes that the run stored. */
async function backUp(agent: ScriptedAgent, bytes: number) {
  const link = await agent.connect();
  const { id } = await rig.run(agent.deviceId);
  const lease = (await link.next('job')).lease!;
  await agent.commit(lease, await agent.upload(lease, noise(bytes, seed++).toString('hex')));
  await link.report(lease);
  link.drop();
  return (await rig.api.job(id)).bytes_stored!;
}

test('a device is projected from its second backup on, for its schedule or a typed one, and summed', async () => {
  const tenant = await rig.addTenant();
  const agent = await rig.addAgent({ tenant, schedule: '0 2 * * *' });
  await rig.addDevice({ tenant });
  const projection = () => rig.api.get(`/api/storage/projection?tenant=${tenant}`);
  await backUp(agent, 90_000);
  const nothing = { basis: 'insufficient', raw: { months_1: null }, steady_state_bytes: null };
  expect(await estimate(agent.deviceId)).toMatchObject({ ...nothing, bytes_per_run: null });
  expect(await projection()).toMatchObject({ ...nothing, devices_counted: 0, devices_insufficient: 2 });

  const perRun = ((await backUp(agent, 1000)) + (await backUp(agent, 3000))) / 2;
  const daily = await estimate(agent.deviceId);
  expect(daily).toMatchObject({ basis: 'measured', bytes_per_run: Math.round(perRun) });
  expect(daily.raw.months_12).toBe(Math.round(365 * perRun));
  expect(daily.steady_state_parts).toMatchObject({ keep_last: Math.round(7 * perRun), locked: 28 * perRun });
  const { raw, steady_state_bytes } = daily;
  expect(await projection()).toMatchObject({
    raw,
    steady_state_bytes,
    devices_counted: 1,
    devices_insufficient: 1,
  });

  // As a database from before devices kept their volumes.
  await rig.context.db.devices.updateOne({ _id: agent.deviceId }, { $unset: { volumes: true } });
  expect(await projection()).toMatchObject({ raw, steady_state_bytes, devices_counted: 1 });

  const typed = await estimate(agent.deviceId, '&schedule=*/15+*+*+*+*');
  expect(typed).toMatchObject({ runs_per_month: 2920, raw: { months_1: 2920 * perRun } });
  expect(await estimate(agent.deviceId, '&schedule=')).toMatchObject({ runs_per_month: 0 });
  await expect(estimate(agent.deviceId, '&schedule=/15+*+*+*')).rejects.toThrow(/400.*schedule_invalid/);
  await expect(estimate(agent.deviceId, `&tenant=${rig.tenant}`)).rejects.toThrow('404');

  const retention = { keep_last: 100, keep_daily: 0, keep_weekly: 0, keep_monthly: 0, keep_yearly: 0 };
  await rig.api.call('PATCH', `/api/tenants/${tenant}`, { retention });
  expect((await estimate(agent.deviceId)).steady_state_parts).toMatchObject({
    keep_last: 100 * perRun,
    keep_daily: 0,
  });
});

test('transfers leave out first snapshots, bursts and what is over a week old; growth ranks the devices', async () => {
  const tenant_id = await rig.addTenant();
  const [steady, burst] = [
    await rig.addAgent({ tenant: tenant_id }),
    await rig.addAgent({ tenant: tenant_id }),
  ];
  const trend = async () =>
    transferredTrend(await transfersSince(rig.context, { tenant_id }, fromNow(rig.clock, -TRANSFER_WINDOW)));
  await backUp(steady, 50_000);
  rig.clock.advance(DAY);
  await backUp(steady, 40_000);
  expect(await trend()).toBeUndefined();
  rig.clock.advance(8 * DAY);
  const stored = await backUp(steady, 8000);
  const first = await backUp(burst, 70_000);
  rig.clock.advance(MINUTE);
  const second = await backUp(burst, 70_000);
  expect((await trend())?.bytes_per_day).toBeCloseTo(stored / 8, -0.5);

  expect(await rig.api.get(`/api/storage/growth?tenant=${tenant_id}`)).toMatchObject({
    bytes_stored: stored + first + second,
    devices: [
      { device_id: burst.deviceId, snapshots: 2, bytes_stored: first + second, first_snapshot_bytes: first },
      { device_id: steady.deviceId, snapshots: 1, bytes_stored: stored, first_snapshot_bytes: 0 },
    ],
  });
  expect(await rig.api.get(`/api/storage/growth?tenant=${rig.tenant}`)).toMatchObject({
    bytes_stored: 0,
    devices: [],
  });
});
