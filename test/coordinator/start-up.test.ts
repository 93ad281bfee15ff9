import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SCHEMA_VERSION } from '../../coordinator/database/migrations.js';
import { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();
const OTHER_KEY = 'another master key, and long enough';

test('the database and the storage each refuse a wrong master key, and nothing is bound to it', async () => {
  const fresh = { BKP_STORAGE_URL: join(rig.folder, 'fresh'), BKP_MONGO_URL: rig.mongo.urlOf('fresh') };
  await expect(
    rig.addCoordinator({ BKP_MASTER_KEY: OTHER_KEY, BKP_STORAGE_URL: fresh.BKP_STORAGE_URL }),
  ).rejects.toThrow(/The database belongs to another master key/);
  await expect(
    rig.addCoordinator({ BKP_MASTER_KEY: OTHER_KEY, BKP_MONGO_URL: fresh.BKP_MONGO_URL }),
  ).rejects.toThrow(/The storage at .* belongs to another master key/);
  await (await rig.addCoordinator(fresh)).stop();
});

test('a master key that has gone missing is asked for, and no new one is made', async () => {
  const stateDir = join(rig.folder, 'keyless');
  await expect(rig.addCoordinator({ BKP_MASTER_KEY: '', BKP_STATE_DIR: stateDir })).rejects.toMatchObject({
    code: 'master_key_missing',
  });
  expect(readdirSync(stateDir)).toEqual([]);
});

test('an empty storage is refused while the database lists snapshots, as when a disk is not mounted', async () => {
  await rig.backedUpAgent();
  const unmounted = join(rig.folder, 'unmounted');
  await expect(rig.addCoordinator({ BKP_STORAGE_URL: unmounted })).rejects.toMatchObject({
    code: 'storage_not_ours',
  });
  expect(existsSync(unmounted)).toBe(false);
});

test('a database of a newer release is refused', async () => {
  const setVersion = async (value: number) =>
    void (await rig.context.db.singletons.updateOne({ _id: 'schema_version' }, { $set: { value } }));
  await setVersion(SCHEMA_VERSION + 1);
  onTestFinished(() => setVersion(SCHEMA_VERSION));
  await expect(rig.addCoordinator()).rejects.toMatchObject({ code: 'database_too_new' });
});

test('coordinators that make their first start together end up with one certificate authority', async () => {
  const shared = { BKP_STORAGE_URL: join(rig.folder, 'twins'), BKP_MONGO_URL: rig.mongo.urlOf('twins') };
  const twins = await Promise.all([rig.addCoordinator(shared), rig.addCoordinator(shared)]);
  const tenant = await twins[0].api.post('/api/tenants', { name: 'a' });
  const device = await twins[1].api.post(`/api/devices?tenant=${tenant.id}`, { name: 'a' });
  const { token } = await twins[0].api.post<{ token: string }>(`/api/devices/${device.id}/enrollment`);
  const agent = await ScriptedAgent.enroll(token);
  expect((await agent.with({ address: twins[1].address }).open()).deviceId).toBe(device.id);
});

test('a coordinator with a folder of its own is refused beside a running one, and accepted in its place', async () => {
  const withFolder = (name: string) =>
    rig.addCoordinator({ BKP_STORAGE_URL: join(rig.folder, name), BKP_MONGO_URL: rig.mongo.urlOf('split') });
  const first = await withFolder('mine');
  await expect(withFolder('yours')).rejects.toMatchObject({ code: 'storage_not_shared' });
  await first.stop();
  await (await withFolder('yours')).stop();
});

test('a port that is taken is named, with its setting', async () => {
  const { port } = new URL(rig.api.url);
  await expect(rig.addCoordinator({ BKP_HTTP_PORT: port })).rejects.toThrow(/BKP_HTTP_PORT/);
  await expect(rig.addCoordinator({ BKP_GRPC_PORT: String(Number(port) - 1) })).rejects.toThrow(
    /BKP_GRPC_PORT/,
  );
});
