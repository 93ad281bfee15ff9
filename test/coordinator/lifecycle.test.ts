import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { queueDueBackups } from '../../coordinator/scheduling/scheduler.js';
import { DAY } from '../../shared/clock.js';
import { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';
import { until } from '../harness/processes.js';

const rig = useRig();

const items = async (route: string) => (await rig.api.get<{ items: Record<string, unknown>[] }>(route)).items;

test('a replaced device is not queued until it is released, and its old tokens are void', async () => {
  const device = await rig.addDevice({ schedule: '0 2 * * *' });
  const oldToken = await rig.tokenFor(device);
  await rig.api.post(`/api/devices/${device}/replace`);
  await expect(ScriptedAgent.enroll(oldToken)).rejects.toThrow();

  const jobsADayLater = async () => {
    rig.clock.advance(DAY);
    await queueDueBackups(rig.context);
    return items(`/api/jobs?device_id=${device}`);
  };
  expect(await jobsADayLater()).toEqual([]);
  await rig.api.post(`/api/devices/${device}/release`);
  expect(await jobsADayLater()).toMatchObject([{ state: 'pending' }]);
});

test('a retired customer has no jobs and takes no devices, stays restorable, and can be reinstated', async () => {
  const tenant = await rig.addTenant();
  const { agent, link, snapshotId } = await rig.backedUpAgent({ tenant, schedule: '0 2 * * *' });
  const device = `/api/devices/${agent.deviceId}`;
  link.drop();
  await rig.run(agent.deviceId);
  await rig.api.call('DELETE', `/api/tenants/${tenant}`);

  expect((await items(`/api/jobs?tenant=${tenant}`)).map(({ state }) => state)).toEqual([
    'canceled',
    'succeeded',
  ]);
  expect(await rig.api.get(`/api/devices/counts?tenant=${tenant}`)).toMatchObject({ total: 0 });
  await expect(rig.addDevice({ tenant })).rejects.toThrow('retired');
  await expect(rig.api.post(`${device}/reinstate`)).rejects.toThrow('retired');
  expect(await items(`/api/devices/retired?tenant=${tenant}`)).toMatchObject([
    { id: agent.deviceId, purged: false },
  ]);
  expect(await items(`${device}/snapshots`)).toMatchObject([{ id: snapshotId }]);
  expect(await rig.api.post(`${device}/recovery`)).toHaveProperty('password');

  await rig.api.post(`/api/tenants/${tenant}/reinstate`);
  expect(await rig.api.post(`${device}/reinstate`)).toMatchObject({
    state: 'compliant',
    schedule: '0 2 * * *',
    next_due_at: expect.any(String),
    backups_held_at: expect.any(String),
  });
});

test('a purge needs a retired device and its name, is audited, and ends when it says', async () => {
  const { agent } = await rig.backedUpAgent();
  const device = `/api/devices/${agent.deviceId}`;
  const { name: confirm } = await rig.api.get<{ name: string }>(device);
  await expect(rig.api.post(`${device}/purge`, { confirm })).rejects.toThrow('retired');
  await rig.api.call('DELETE', device);
  await expect(rig.api.post(`${device}/purge`, { confirm: 'yes' })).rejects.toThrow('name');

  const { last_byte_at } = await rig.api.post<{ last_byte_at: string }>(`${device}/purge`, { confirm });
  expect(Date.parse(last_byte_at)).toBeGreaterThan(+rig.clock.now() + 14 * DAY);
  expect(await items(`/api/audit?target=${agent.deviceId}`)).toContainEqual(
    expect.objectContaining({ action: expect.stringContaining('purge'), status: 200 }),
  );
  await until(async () => (await items(`${device}/snapshots`))[0].expires_at === last_byte_at);

  rig.clock.time = new Date(last_byte_at);
  const stored = () =>
    readdirSync(rig.repositoryFolder(agent.deviceId), { recursive: true, withFileTypes: true });
  await until(() => !stored().some((entry) => entry.isFile()));
  expect(await items(`${device}/snapshots`)).toEqual([]);
});
