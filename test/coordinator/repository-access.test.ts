import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { idOf, keyOf, MAX_PACK_BYTES } from '../../shared/repository/layout.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const denied = { code: status.PERMISSION_DENIED };
const invalid = { code: status.INVALID_ARGUMENT };
const leaseLost = { code: status.ABORTED };
const data = Buffer.from('a pack');
const packKey = keyOf('data', idOf(data));

test("an agent can neither open, list nor read another device's repository", async () => {
  const victim = await rig.startBackup();
  await victim.agent.open();
  const { agent, lease } = await rig.startBackup();
  const { deviceId } = victim.agent;

  for (const [access, refusal] of [
    [{ deviceId }, denied],
    [{ deviceId, lease }, denied],
    [{ deviceId: `../${rig.tenant}/${deviceId}` }, denied],
    [{ deviceId, lease: victim.lease }, leaseLost],
  ] as const) {
    await expect(agent.open(access)).rejects.toMatchObject(refusal);
    await expect(agent.list('', access)).rejects.toMatchObject(refusal);
    await expect(agent.signRead('config', access)).rejects.toMatchObject(refusal);
  }
  await expect(agent.list(`../${deviceId}/`)).rejects.toMatchObject(invalid);
  await expect(agent.signRead(`../${deviceId}/config`)).rejects.toMatchObject(invalid);

  expect(await agent.list()).toEqual([]);
  expect((await agent.http('GET', await agent.signRead('config'))).status).toBe(404);
  expect((await agent.open()).password).not.toBe((await victim.agent.open()).password);
});

test('a restore lends one repository, for reading, and only while it runs', async () => {
  const { agent: lender, snapshotId } = await rig.backedUpAgent();
  const bystander = await rig.addDevice();
  const borrower = await rig.addAgent();
  const link = await borrower.connect();
  const order = { snapshot: snapshotId.slice(0, 8), to_device: borrower.deviceId, include: ['/file'] };
  const job = await rig.api.post(`/api/devices/${lender.deviceId}/restore`, order);

  const { lease, work } = await link.next('job');
  expect(work).toMatchObject({ restore: { fromDeviceId: lender.deviceId, snapshotId, include: ['/file'] } });
  const access = { deviceId: lender.deviceId, lease };
  expect(await borrower.open(access)).toEqual(await lender.open());
  expect(await borrower.list('snapshots/', access)).toMatchObject([{ key: `snapshots/${snapshotId}` }]);
  await expect(borrower.open({ deviceId: bystander, lease })).rejects.toMatchObject(denied);
  await expect(borrower.signPack(lease!, packKey, data)).rejects.toMatchObject(denied);
  await expect(borrower.commit(lease!, idOf(data))).rejects.toMatchObject(denied);

  await link.report(lease!, { restoredTo: '/restored', filesRestored: 1 });
  expect(await rig.api.job(job.id)).toMatchObject({ state: 'succeeded', restored_to: '/restored', files: 1 });
  await expect(borrower.signRead('config', access)).rejects.toMatchObject(leaseLost);
});

test("a restore cannot go to another customer's device", async () => {
  const { agent } = await rig.backedUpAgent();
  const to_device = await rig.addDevice({ tenant: await rig.addTenant() });
  const path = `/api/devices/${agent.deviceId}/restore`;
  expect((await rig.api.request('POST', path, { snapshot: 'latest', to_device })).status).toBe(404);
});

test('an agent may write nothing but packs named for their content, under its own lease', async () => {
  const { agent, lease } = await rig.startBackup();
  const id = idOf(data);
  const keys = ['config', `index/${id}`, `snapshots/${id}`, `keys/${id}`, `locks/${id}`, `../x/${packKey}`];
  for (const key of [...keys, keyOf('data', 'ab'.repeat(32))]) {
    await expect(agent.signPack(lease, key, data)).rejects.toMatchObject(denied);
  }
  await expect(agent.signPack(lease, packKey, data, { size: MAX_PACK_BYTES + 1 })).rejects.toMatchObject(
    invalid,
  );
  await expect((await rig.addAgent()).signPack(lease, packKey, data)).rejects.toMatchObject(leaseLost);
});

test('an agent can neither replace nor delete its own pack', async () => {
  const { agent, lease } = await rig.startBackup();
  const url = await agent.signPack(lease, packKey, data);
  expect((await agent.http('PUT', url, data)).status).toBeLessThan(300);

  expect((await agent.http('PUT', await agent.signPack(lease, packKey, data), data)).status).toBe(412);
  for (const [method, signed] of [
    ['PUT', url],
    ['PUT', await agent.signRead(packKey)],
    ['DELETE', url],
  ] as const) {
    const body = method === 'PUT' ? Buffer.from('A PACK') : undefined;
    expect((await agent.http(method, signed, body)).status).toBeGreaterThanOrEqual(400);
  }
  expect(readFileSync(join(rig.repositoryFolder(agent.deviceId), packKey))).toEqual(data);
});

test('a repository that has gone from storage is not replaced by an empty one', async () => {
  const { agent } = await rig.backedUpAgent();
  rmSync(rig.repositoryFolder(agent.deviceId), { recursive: true });
  await expect(agent.open()).rejects.toMatchObject({ code: status.FAILED_PRECONDITION });
});
