import { expect, test } from 'vitest';
import type { AttentionView } from '../../coordinator/api/routes/attention.js';
import { saturationConcerns } from '../../coordinator/attention/space.js';
import { levelOf } from '../../coordinator/capacity/saturation.js';
import { newId } from '../../coordinator/database/ids.js';
import { claimQuota } from '../../coordinator/storage/quota.js';
import { failedTurn } from '../../coordinator/verification/turn.js';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { sample } from '../harness/capacity.js';
import { useRig } from '../harness/coordinator-rig.js';
import { holdOn, repositoryWith } from '../harness/troubles.js';

const rig = useRig();

const attention = (query = '') => rig.api.get<AttentionView>(`/api/attention${query}`);
const kinds = async (query = '') => (await attention(query)).items.map(({ kind }) => kind);

test('a sound fleet needs no attention', async () => {
  await repositoryWith(rig, rig.tenant, {});
  expect(await attention()).toEqual({ items: [], total: 0 });
});

test('what is wrong with repositories comes worst first, bounded, and only to its own customer', async () => {
  const tenant = await rig.addTenant();
  const damage = { since: rig.clock.now(), snapshots: 2 };
  await repositoryWith(rig, tenant, { problem: 'A snapshot cannot be read.' });
  await repositoryWith(rig, tenant, { locked_until: new Date(rig.clock.now().getTime() + 13 * DAY) });
  const damaged = await repositoryWith(rig, tenant, { verification: { damage } });
  await repositoryWith(rig, tenant, { verification: { damage } });
  await repositoryWith(rig, tenant, { verification: { damage }, purging: true });
  const attacked = await repositoryWith(rig, tenant, { anomalies: [holdOn(rig, 'home')] });

  const ours = `?tenant=${tenant}`;
  expect(await kinds(ours)).toEqual(['anomaly', 'damage', 'damage', 'lock_behind', 'maintenance']);
  expect(await attention(`${ours}&limit=1`)).toMatchObject({
    items: [{ device_id: attacked, message: expect.stringContaining('last good snapshot is aaaaaaaa') }],
    total: 5,
  });
  expect((await attention(ours)).items.find(({ device_id }) => device_id === damaged)).toMatchObject({
    device_name: (await rig.api.get<{ name: string }>(`/api/devices/${damaged}`)).name,
    message: expect.stringContaining('2 snapshots'),
    since: damage.since.toISOString(),
  });
  expect(await kinds(`?tenant=${rig.tenant}`)).toEqual([]);

  await rig.api.call('DELETE', `/api/devices/${attacked}`);
  expect(await kinds(ours)).not.toContain('anomaly');
});

test('verification needs attention once it has failed for six hours on end', async () => {
  const tenant = await rig.addTenant();
  const _id = await repositoryWith(rig, tenant, {});
  const { repositories } = rig.context.db;
  async function failAt(age: number) {
    const clock = { now: () => new Date(rig.clock.now().getTime() - age) };
    const { state } = failedTurn(
      { ...rig.context, clock },
      (await repositories.findOne({ _id }))!,
      'Not mounted.',
    );
    await repositories.updateOne({ _id }, { $set: { verification: state } });
  }
  await failAt(6 * HOUR - 1);
  await failAt(0);
  expect(await kinds(`?tenant=${tenant}`)).toEqual([]);
  rig.clock.advance(1);
  expect((await attention(`?tenant=${tenant}`)).items).toMatchObject([
    { kind: 'verification', message: 'Its backups cannot be verified: Not mounted.' },
  ]);
});

test('locks that a round is setting again are not behind, unless it has had a problem', async () => {
  const tenant = await rig.addTenant();
  const relocking = {
    locked_until: rig.clock.now(),
    claimed_until: new Date(rig.clock.now().getTime() + MINUTE),
  };
  await repositoryWith(rig, tenant, relocking);
  expect(await kinds(`?tenant=${tenant}`)).toEqual([]);
  await repositoryWith(rig, tenant, { ...relocking, problem: 'Access denied.' });
  expect(await kinds(`?tenant=${tenant}`)).toEqual(['lock_behind', 'maintenance']);
});

test('locks have a day to catch up with a floor that was raised', async () => {
  const tenant = await rig.addTenant();
  await repositoryWith(rig, tenant, { locked_until: rig.clock.now(), floor_raised_at: rig.clock.now() });
  expect(await kinds(`?tenant=${tenant}`)).toEqual([]);
  const floor_raised_at = new Date(rig.clock.now().getTime() - 24 * 60 * MINUTE);
  await repositoryWith(rig, tenant, { locked_until: rig.clock.now(), floor_raised_at });
  expect(await kinds(`?tenant=${tenant}`)).toEqual(['lock_behind']);
});

test('a customer is at its quota once a pack is refused, and no longer when that pack would fit', async () => {
  const tenant = await rig.addTenant();
  const setQuota = (storage_quota_bytes: number) =>
    rig.api.call('PATCH', `/api/tenants/${tenant}`, { storage_quota_bytes });
  await setQuota(1000);
  await claimQuota(rig.context, tenant, 500);
  expect(await kinds(`?tenant=${tenant}`)).toEqual([]);
  await expect(claimQuota(rig.context, tenant, 600)).rejects.toMatchObject({ code: 'quota_reached' });
  expect((await attention(`?tenant=${tenant}`)).items).toMatchObject([
    { kind: 'quota', message: expect.stringContaining('has 500 B left') },
  ]);
  await setQuota(2000);
  expect(await kinds(`?tenant=${tenant}`)).toEqual([]);
});

test("near saturation and a failing copy are the platform's business only", async () => {
  const { db } = rig.context;
  const { bytes } = await sample(rig.api);
  const yesterday = new Date(rig.clock.now().getTime() - DAY);
  await db.samples.insertOne({
    _id: newId(),
    tenant_id: null,
    sampled_at: yesterday,
    bytes: bytes - 100,
    objects: 1,
  });
  await rig.api.call('PATCH', '/api/settings', { storage_quota_bytes: bytes + 6050 });
  await db.self_backup.updateOne({ _id: 'coordinator' }, { $set: { problem: 'No room.' } }, { upsert: true });

  expect((await attention()).items.filter(({ tenant }) => tenant === null)).toMatchObject([
    { kind: 'copy_failing', severity: 'high' },
    { kind: 'saturation', severity: 'medium', message: expect.stringContaining('full in 60 days') },
  ]);
  expect(await kinds(`?tenant=${rig.tenant}`)).toEqual([]);
});

test.for([
  [95, undefined, undefined],
  [95, 'medium', 'medium'],
  [100, 'medium', undefined],
  [31, 'medium', 'medium'],
  [29, 'medium', 'high'],
  [32, 'high', 'high'],
  [34, 'high', 'medium'],
] as const)('saturation in %i days, with a standing alert of %s, is %s', ([days, standing, severity]) => {
  const [concern] = saturationConcerns({ days, date: new Date(), level: levelOf(days) }, standing);
  expect(concern?.severity).toBe(severity);
});
