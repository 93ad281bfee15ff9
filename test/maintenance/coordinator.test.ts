import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, SECOND } from '../../shared/clock.js';
import { useRig } from '../harness/coordinator-rig.js';
import { until } from '../harness/processes.js';

const rig = useRig();

type Listed = { id: string; pinned: boolean; expires_at: string | null };
type Status = { locked_until: string; lock_behind: boolean; problem: string | null };

test('through the API, a snapshot is previewed, expires, is pinned back, and goes once its lock has ended', async () => {
  const { agent, link, snapshotId: old } = await rig.backedUpAgent();
  const device = `/api/devices/${agent.deviceId}`;
  const snapshots = async () => (await rig.api.get<{ items: Listed[] }>(`${device}/snapshots`)).items;
  rig.clock.advance(SECOND);
  await rig.run(agent.deviceId);
  const lease = (await link.next('job')).lease!;
  const { snapshotId: newest } = await agent.commit(lease, await agent.upload(lease, 'newer'));
  await link.report(lease);

  const retention = { keep_last: 1 };
  expect(await rig.api.post(`${device}/retention/preview`, { retention })).toMatchObject({
    retention_source: 'given',
    snapshots: [
      { id: newest, keep: true, reasons: ['newest complete', 'keep_last (1)'] },
      { id: old, keep: false },
    ],
  });
  expect(await rig.api.post(`${device}/retention/preview`)).toMatchObject({
    retention_source: 'platform',
    snapshots: [{ keep: true }, { keep: true }],
  });
  await expect(rig.api.post(`${device}/snapshots/latest/forget`)).rejects.toThrow('newest complete');

  await rig.api.call('PATCH', device, { retention });
  expect(await rig.api.post(`${device}/retention/preview`, { retention: null })).toMatchObject({
    retention_source: 'platform',
    snapshots: [{ keep: true }, { keep: true }],
  });
  await rig.api.post(`${device}/prune`);
  const expiresAt = await until(async () => (await snapshots())[0].expires_at);
  expect(Date.parse(expiresAt)).toBeGreaterThanOrEqual(+rig.clock.now() + 14 * DAY);

  await rig.api.call('PUT', `${device}/snapshots/${old}/pin`);
  await until(async () => (await snapshots())[0].expires_at === null);
  await rig.api.call('DELETE', `${device}/snapshots/${old}/pin`);
  await rig.api.post(`${device}/snapshots/${old}/forget`);
  await until(async () => (await snapshots())[0].expires_at);

  rig.clock.advance(29 * DAY);
  await until(() => !existsSync(join(rig.repositoryFolder(agent.deviceId), 'snapshots', old)));
  await until(async () => !(await rig.api.get<Status>(`${device}/repository`)).lock_behind);
  expect(await snapshots()).toMatchObject([{ id: newest, expires_at: null }]);
  expect(await rig.api.get(`${device}/repository`)).toMatchObject({ problem: null });
});

test('a higher floor reaches the locks that are already set', async () => {
  const { agent } = await rig.backedUpAgent();
  await rig.api.call('PATCH', '/api/settings', { lock_floor_days: 60 });
  const status = () => rig.api.get<Status>(`/api/devices/${agent.deviceId}/repository`);
  await until(async () => !(await status()).lock_behind);
  expect(Date.parse((await status()).locked_until)).toBeGreaterThan(+rig.clock.now() + 60 * DAY);
});
