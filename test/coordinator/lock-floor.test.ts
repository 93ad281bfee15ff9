import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { DAY } from '../../shared/clock.js';
import { FLEET_MARKER } from '../../shared/storage/key.js';
import { BucketOwner } from '../harness/bucket-owner.js';
import { useRig } from '../harness/coordinator-rig.js';
import { startMinio, type Minio } from '../harness/minio.js';
import { emptyPrefix } from '../harness/s3-servers.js';

const rig = useRig();
let minio: Minio;
beforeAll(async () => void (minio = await startMinio()));
afterAll(() => minio.stop());

/** Starts coordinators on a new database and a new prefix of a bucket. */
function newFleet(bucket: 'url' | 'lockedUrl') {
  const own = { BKP_STORAGE_URL: emptyPrefix(minio, bucket), BKP_MONGO_URL: rig.mongo.urlOf(randomUUID()) };
  const running: { stop(): Promise<void> }[] = [];
  const start = async (more = {}) => {
    const coordinator = await rig.addCoordinator({ ...own, ...more });
    running.push(coordinator);
    return coordinator.api;
  };
  const stop = () => Promise.all(running.map((coordinator) => coordinator.stop()));
  return { start, stop, url: own.BKP_STORAGE_URL, database: own.BKP_MONGO_URL };
}

const notEnforced = { code: 'lock_not_enforced' };

test('a bucket without the lock is refused until the floor is 0, and then the floor cannot be raised', async () => {
  const { start } = newFleet('url');
  await expect(start()).rejects.toMatchObject(notEnforced);
  await expect(start({ BKP_LOCK_FLOOR_DAYS: '7' })).rejects.toMatchObject(notEnforced);
  await start({ BKP_LOCK_FLOOR_DAYS: '0' });

  const api = await start();
  expect(await api.get('/api/storage')).toMatchObject({ protection: 'none', keeps_versions: false });
  expect(await api.request('PATCH', '/api/settings', { lock_floor_days: 1 })) //
    .toMatchObject({ status: 409, body: { error: notEnforced } });
  expect(await api.get('/api/settings')).toMatchObject({ lock_floor_days: 0 });
  expect(await api.request('GET', '/api/storage/tampering')).toMatchObject({ status: 409 });
});

test('the start-up floor is a first value only, within the limit, and a move to a plain bucket needs it as 0', async () => {
  const { start, stop, url, database } = newFleet('lockedUrl');
  await expect(start({ BKP_LOCK_FLOOR_DAYS: '91' })).rejects.toMatchObject({ code: 'lock_floor_too_long' });
  await start({ BKP_LOCK_FLOOR_DAYS: '3' });
  const api = await start({ BKP_LOCK_FLOOR_DAYS: '0' });
  expect(await api.get('/api/settings')).toMatchObject({ lock_floor_days: 3 });
  expect(await api.get('/api/storage')).toMatchObject({ location: url, protection: 'object_lock' });
  await vi.waitFor(async () => {
    const marker = await new BucketOwner(minio.client, url).head(FLEET_MARKER);
    expect(Number(marker.ObjectLockRetainUntilDate)).toBeGreaterThan(+rig.clock.now() + 6 * DAY);
  }, 60_000);

  await stop();
  const moved = (more = {}) => newFleet('url').start({ BKP_MONGO_URL: database, ...more });
  await expect(moved()).rejects.toMatchObject(notEnforced);
  expect(await (await moved({ BKP_LOCK_FLOOR_DAYS: '0' })).get('/api/settings')).toMatchObject({
    lock_floor_days: 0,
  });
});

test('a folder says that only the coordinator protects it', async () => {
  expect(await rig.api.get('/api/storage')).toMatchObject({ protection: 'coordinator', problem: null });
});
