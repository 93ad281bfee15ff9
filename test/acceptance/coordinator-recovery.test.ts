import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { expect, onTestFinished, test, vi } from 'vitest';
import { collectionsOf } from '../../coordinator/database/collections.js';
import { MasterKey } from '../../coordinator/keys/master-key.js';
import { possessionProof } from '../../coordinator/keys/saved.js';
import { orderPurge } from '../../coordinator/maintenance/purge-orders.js';
import { recover } from '../../coordinator/recovery/recover.js';
import type { RecoveryStatus } from '../../coordinator/recovery/status.js';
import { readSettings } from '../../coordinator/settings.js';
import { Teardown } from '../../coordinator/teardown.js';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { FLEET_MARKER } from '../../shared/storage/key.js';
import { openStorage } from '../../shared/storage/open.js';
import { BucketOwner } from '../harness/bucket-owner.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import type { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';
import { keysIn, useEnvironment } from '../harness/fleet-storage.js';
import { startMinio } from '../harness/minio.js';
import { silentLog } from '../harness/mongo.js';
import { until } from '../harness/processes.js';

const rig = useRig();

/** An empty database for the storage, which a coordinator can start on or be recovered into. */
async function newDatabase(storage: string) {
  const env = { BKP_STORAGE_URL: storage, BKP_MONGO_URL: rig.mongo.urlOf(randomUUID()) };
  const client = await MongoClient.connect(env.BKP_MONGO_URL);
  onTestFinished(() => client.close());
  return {
    database: client.db(),
    db: collectionsOf(client.db()),
    /** The rig's helpers then act on this coordinator. */
    async start(more = {}) {
      const coordinator = await rig.addCoordinator({ ...env, ...more });
      onTestFinished(coordinator.stop);
      rig.api = coordinator.api;
      return coordinator;
    },
    recover(more = {}, before?: Date) {
      const settings = readSettings({
        ...env,
        BKP_STATE_DIR: rig.folder,
        BKP_MASTER_KEY: rig.masterKey,
        ...more,
      });
      const teardown = new Teardown(silentLog);
      return recover(settings, { clock: rig.clock, log: silentLog, teardown }, before).finally(() =>
        teardown.run(),
      );
    },
  };
}

async function newFleet(storage = join(rig.folder, randomUUID())) {
  const original = await newDatabase(storage);
  const coordinator = await original.start();
  rig.tenant = await rig.addTenant();
  return { ...original, coordinator, storage, volumes: () => readdirSync(join(storage, 'bkp-coordinator')) };
}

const status = () => rig.api.get<RecoveryStatus>('/api/recovery');

async function copy() {
  rig.clock.advance(1000);
  await rig.api.post('/api/recovery/copy');
}

async function snapshotsOf({ deviceId }: ScriptedAgent) {
  const page = await rig.api.get<ApiPage<{ id: string }>>(`/api/devices/${deviceId}/snapshots`);
  return page.items.map(({ id }) => id);
}

async function backUp(agent: ScriptedAgent) {
  rig.clock.advance(1000);
  const link = await agent.connect();
  await rig.run(agent.deviceId);
  const lease = (await link.next('job')).lease!;
  const { snapshotId } = await agent.commit(lease, await agent.upload(lease, randomUUID()));
  await link.report(lease);
  link.drop();
  return { snapshotId, fence: lease.fence };
}

test('every snapshot comes back, also of devices and customers that the copy never knew, and work goes on', async () => {
  const lost = await newFleet();
  const known = await rig.addAgent();
  const [deleted, kept] = [await backUp(known), await backUp(known)];
  const running = await rig.startBackup();
  const restore = await rig.api.post(`/api/devices/${known.deviceId}/restore`, { snapshot: 'latest' });
  const exact = { _id: 'a', when: new Date(0), bytes: 2 ** 40, nested: { $date: 'text' } };
  await lost.database.collection<typeof exact>('of_a_later_release').insertOne(exact);
  await copy();

  await rig.api.post(`/api/jobs/${restore.id}/cancel`);
  const newer = await backUp(known);
  const lastSuccess = rig.clock.now().toISOString();
  const renewed = await known.renew();
  const strangers = [await rig.backedUpAgent(), await rig.backedUpAgent({ tenant: await rig.addTenant() })];
  await lost.coordinator.stop();
  rmSync(join(lost.storage, rig.tenant, known.deviceId, 'snapshots', deleted.snapshotId));
  rig.clock.advance(MINUTE);

  const next = await newDatabase(lost.storage);
  const report = await next.recover();
  expect(report).toMatchObject({ customers: 2, snapshots: 4, snapshots_added: 3, snapshots_dropped: 1 });
  expect(report).toMatchObject({ restores_canceled: [restore.id], problems: [] });
  expect([report.unknown_customers.length, report.unknown_devices.length]).toEqual([1, 2]);
  expect(await next.database.collection('of_a_later_release').find().toArray()).toEqual([exact]);

  const { address } = await next.start();
  expect(await snapshotsOf(known)).toEqual([kept.snapshotId, newer.snapshotId]);
  for (const { agent, snapshotId } of strangers) expect(await snapshotsOf(agent)).toEqual([snapshotId]);
  expect(await rig.api.get(`/api/devices/${known.deviceId}`)).toMatchObject({ last_success_at: lastSuccess });
  expect((await backUp(renewed.with({ address }))).fence).toBeGreaterThan(newer.fence);
  for (const refused of [known, strangers[0]!.agent]) {
    await expect(refused.with({ address }).open()).rejects.toThrow('UNAUTHENTICATED');
  }

  expect(await rig.api.job(running.lease.jobId)).toMatchObject({ state: 'canceled' });
  const resumed = await (await running.agent.with({ address }).connect()).next('job');
  expect(resumed.work?.$case).toBe('backup');
  expect(await next.db.enrollments.countDocuments()).toBe(0);
});

test('a wrong key, a wrong storage and a database in use are refused, and a recovery that was cut off runs again', async () => {
  const lost = await newFleet();
  const { agent, snapshotId } = await rig.backedUpAgent();
  await copy();
  await expect(lost.recover()).rejects.toMatchObject({ code: 'database_in_use' });
  expect(await snapshotsOf(agent)).toEqual([snapshotId]);
  await lost.coordinator.stop();

  const next = await newDatabase(lost.storage);
  await expect(next.recover({ BKP_MASTER_KEY: 'x'.repeat(32) })).rejects.toMatchObject({
    code: 'master_key_wrong',
  });
  await expect(next.recover({ BKP_MASTER_KEY: '' })).rejects.toMatchObject({ code: 'master_key_missing' });
  await expect(next.recover({ BKP_STORAGE_URL: join(rig.folder, 'unmounted') })).rejects.toMatchObject({
    code: 'nothing_to_recover',
  });
  await expect(next.start()).rejects.toMatchObject({ code: 'recovery_needed' });

  const { list: realList } = Object.getOwnPropertyDescriptors(FolderStorage.prototype);
  const failing = vi.spyOn(FolderStorage.prototype, 'list').mockImplementation(function (
    this: FolderStorage,
    folder,
  ) {
    if (folder.startsWith(rig.tenant) && this.location === lost.storage) throw new Error('cut off');
    return realList.value!.call(this, folder);
  });
  await expect(next.recover().finally(() => failing.mockRestore())).rejects.toThrow('cut off');
  await expect(next.start()).rejects.toMatchObject({ code: 'recovery_unfinished' });
  expect(await next.recover()).toMatchObject({ devices: 1, snapshots: 1 });
  await expect(next.recover()).rejects.toMatchObject({ code: 'database_in_use' });
});

test('a damaged copy is passed over and not built on, and with no copy at all the snapshots still come back', async () => {
  const lost = await newFleet();
  await rig.backedUpAgent();
  await copy();
  const first = rig.clock.now();
  const packs = () => keysIn(new FolderStorage(lost.storage), `bkp-coordinator/${lost.volumes()[0]}/data/`);
  const sound = await packs();
  await rig.addTenant();
  await copy();
  const recovered = async (before?: Date) => (await newDatabase(lost.storage)).recover({}, before);
  expect(await recovered(rig.clock.now())).toMatchObject({ copied_at: first, problems: [] });

  for (const key of (await packs()).filter((each) => !sound.includes(each))) {
    const pack = join(lost.storage, key);
    const zeros = readFileSync(pack).fill(0);
    rmSync(pack);
    writeFileSync(pack, zeros);
  }
  expect(await recovered()).toMatchObject({
    copied_at: first,
    problems: [expect.stringContaining('passed over')],
  });

  await expect(copy()).rejects.toThrow('copy_failed');
  expect((await status()).warnings.join()).toContain('could not be copied');
  await copy();
  expect(lost.volumes()).toHaveLength(2);

  await lost.coordinator.stop();
  rmSync(join(lost.storage, 'bkp-coordinator'), { recursive: true });
  expect(await recovered()).toMatchObject({ copied_at: null, customers: 1, devices: 1, snapshots: 1 });
});

test('two coordinators make one copy of a change, and none of a job', async () => {
  const fleet = await newFleet();
  const agent = await rig.addAgent();
  await copy();
  await backUp(agent);
  expect(await status()).toMatchObject({ changes_waiting: false });
  await agent.renew();
  expect(await status()).toMatchObject({ changes_waiting: true });

  const ticking = { BKP_SCHEDULER_TICK_SECONDS: '0.05' };
  await Promise.all([fleet.start(ticking), fleet.start(ticking)]);
  rig.clock.advance(MINUTE);
  await until(async () => !(await status()).changes_waiting);
  expect(readdirSync(join(fleet.storage, 'bkp-coordinator', fleet.volumes()[0]!, 'snapshots'))).toHaveLength(
    2,
  );
});

test('the warning about the master key stays until the right key is proven', async () => {
  await newFleet();
  const confirm = (key: string) =>
    rig.api.request('POST', '/api/recovery/confirm-key', { proof: possessionProof(new MasterKey(key)) });
  expect(await confirm(`${rig.masterKey}0`)).toMatchObject({ status: 400 });
  expect((await status()).warnings).toEqual([expect.stringContaining('Save the master key')]);
  expect(await confirm(rig.masterKey)).toMatchObject({ status: 200, body: { warnings: [] } });
});

test('in a bucket the copies and the marker stay locked, and a recovery extends locks past any that it finds', async () => {
  const minio = await startMinio();
  onTestFinished(() => minio.stop());
  useEnvironment(minio.env);
  rig.clock.time = new Date();
  const url = `${minio.lockedUrl}/fleet`;
  const [storage, owner] = [await openStorage(url), new BucketOwner(minio.client, url)];
  const lockOn = async (key: string) => Number((await owner.head(key)).ObjectLockRetainUntilDate);
  const lost = await newFleet(url);
  await copy();
  const { agent } = await rig.backedUpAgent();
  for (const key of [FLEET_MARKER, ...(await keysIn(storage, 'bkp-coordinator/'))]) {
    expect(await lockOn(key), key).toBeGreaterThan(+rig.clock.now() + 28 * DAY - HOUR);
  }
  await lost.coordinator.stop();
  // As a step under a floor that was raised after the copy leaves it.
  const later = new Date(Math.ceil(Date.now() / DAY + 60) * DAY);
  await storage.extendLock(`${rig.tenant}/${agent.deviceId}/config`, later);

  const next = await newDatabase(url);
  expect(await next.recover()).toMatchObject({ snapshots: 1, problems: [] });
  const stateDir = join(rig.folder, 'vanishing');
  await next.start({ BKP_STATE_DIR: stateDir });
  await until(() => next.db.repositories.findOne({ locked_until: later }));
  for (const key of await keysIn(storage, `${rig.tenant}/`)) expect(await lockOn(key), key).toBe(+later);

  // Without its state folder no copy can be made, so the newest one must stay locked in its place.
  await copy();
  const volume = (await next.db.self_backup.findOne())!.volume!;
  rmSync(stateDir, { recursive: true });
  await rig.api.call('PATCH', '/api/settings', { lock_floor_days: 45 });
  await expect(copy()).rejects.toThrow('copy_failed');
  for (const key of await keysIn(storage, volume)) {
    expect(await lockOn(key), key).toBeGreaterThan(+rig.clock.now() + 90 * DAY);
  }
});

test('nothing is deleted after a recovery until an admin releases the hold, and then old copies go too', async () => {
  const lost = await newFleet();
  const agent = await rig.addAgent();
  const [unwanted, newest] = [await backUp(agent), await backUp(agent)];
  const device = `/api/devices/${agent.deviceId}`;
  await rig.api.post(`${device}/snapshots/${unwanted.snapshotId}/forget`);
  await orderPurge({ ...rig.context, db: lost.db }, [agent.deviceId]);
  await until(() =>
    lost.db.repositories.findOne({ ledger_id: { $ne: null }, claimed_until: { $exists: false } }),
  );
  await copy();
  await lost.coordinator.stop();
  const storage = new FolderStorage(lost.storage);
  const everything = await keysIn(storage);
  const [oldVolume] = lost.volumes();

  rig.clock.advance(100 * DAY);
  const next = await newDatabase(lost.storage);
  expect(await next.recover()).toMatchObject({ purges_stopped: [agent.deviceId] });
  await next.start();
  const roundDone = () =>
    until(() =>
      next.db.repositories.findOne({ due_at: { $gt: rig.clock.now() }, claimed_until: { $exists: false } }),
    );
  await roundDone();
  rig.clock.advance(40 * DAY);
  await roundDone();
  await copy();
  expect(await keysIn(storage)).toEqual(expect.arrayContaining(everything));
  expect(await next.db.snapshots.countDocuments({ expires_at: { $exists: false } })).toBe(2);

  expect(await rig.api.post('/api/recovery/release')).toMatchObject({ deletion_hold: null });
  expect(await next.db.audit.countDocuments({ action: 'POST /api/recovery/release', status: 200 })).toBe(1);
  await copy();
  expect(await keysIn(storage, `bkp-coordinator/${oldVolume}/`)).toEqual([]);
  expect(await keysIn(storage, 'bkp-coordinator/')).not.toEqual([]);
  for (let step = 0; step < 2; step++) {
    await roundDone();
    rig.clock.advance(40 * DAY);
  }
  await roundDone();
  expect(await snapshotsOf(agent)).toEqual([newest.snapshotId]);
});
