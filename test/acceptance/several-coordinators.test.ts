import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ChangeFeed } from '../../coordinator/database/change-feed.js';
import { collectionsOf, type Collections } from '../../coordinator/database/collections.js';
import { migrate } from '../../coordinator/database/migrations.js';
import { connectDatabase } from '../../coordinator/database/open.js';
import { TestAgent } from '../harness/agent.js';
import { describeTree } from '../harness/compare.js';
import { TestCoordinator } from '../harness/coordinator.js';
import { filesSource, folderWith, TestDevice, type Fleet } from '../harness/device.js';
import { startMinio, type Minio } from '../harness/minio.js';
import { until } from '../harness/processes.js';
import { startReplicaSet, type Member, type ReplicaSet } from '../harness/replica-set.js';
import { scratchFolder } from '../harness/scratch.js';
import { startUploadGate } from '../harness/upload-gate.js';
import { startWebhookReceiver } from '../harness/webhook-receiver.js';

const fleet = {} as Fleet;
let set: ReplicaSet;
let minio: Minio;
let db: Collections;
let all: TestCoordinator[] = [];

const addressOf = ({ settings }: TestCoordinator) => `127.0.0.1:${settings.BKP_GRPC_PORT}`;

// They make their first start in the same instant, on an empty database and an empty bucket.
beforeAll(async () => {
  [set, minio] = await Promise.all([startReplicaSet(), startMinio()]);
  fleet.gate = await startUploadGate(minio.env.AWS_ENDPOINT_URL);
  const settings = {
    ...minio.env,
    AWS_ENDPOINT_URL: fleet.gate.endpoint,
    BKP_STORAGE_URL: `${minio.lockedUrl}/fleet`,
    BKP_MONGO_URL: set.url,
    BKP_MASTER_KEY: randomBytes(32).toString('hex'),
    BKP_ADMIN_TOKEN: randomBytes(24).toString('hex'),
  };
  all = await Promise.all([1, 2, 3].map(() => TestCoordinator.create(settings)));
  for (const { settings } of all) settings.BKP_COORDINATOR_ADDRESSES = all.map(addressOf).join(',');
  await Promise.all(all.map((coordinator) => coordinator.start()));
  fleet.coordinator = all[0]!;
  fleet.tenant = (await fleet.coordinator.api.post('/api/tenants', { name: 'Acme' })).id;
  db = collectionsOf(await connectDatabase(set.url));
});
afterEach(({ task }) => {
  if (task.result?.state === 'fail') for (const { output } of all) console.error(output);
});
afterAll(async () => {
  await db?.jobs.db.client.close();
  await Promise.all(all.map((coordinator) => coordinator.dispose()));
  fleet.gate?.close();
  await Promise.all([set?.stop(), minio?.stop()]);
});

/** A device whose link is to `coordinator`. Its identity is as the first release wrote it, with one address. */
async function deviceOn(coordinator: TestCoordinator) {
  const data = folderWith({ file: 100_000 });
  const device = await TestDevice.add(fleet, [filesSource('data', data)]);
  const { agent } = device;
  expect(await agent.bkp(['enroll'], await device.token())).toMatchObject({ code: 0 });
  agent.editState('identity.json', { coordinator: addressOf(coordinator), addresses: undefined });
  agent.start();
  await until(() => agent.readState('identity.json').addresses);

  /** One attempt gave one snapshot, which stock restic restores. */
  async function expectSuccess(jobId: string) {
    const job = await fleet.coordinator.api.finishedJob(jobId);
    expect(job).toMatchObject({ state: 'succeeded', attempts: 1, snapshots: [{ complete: true }] });
    const target = scratchFolder();
    await device.restic('restore', job.snapshots[0]!.id, '--target', target);
    expect(describeTree(join(target, data))).toEqual(describeTree(data));
  }
  /** The next job or command goes to `first`, and to the first coordinator only if that fails. */
  const prefer = (first: TestCoordinator) =>
    agent.editState('identity.json', { addresses: [addressOf(first)], coordinator: addressOf(all[0]!) });
  return { data, device, agent, expectSuccess, prefer };
}

async function heldBackup(device: TestDevice) {
  const held = fleet.gate.holdAfter(0);
  const jobId = await device.queueBackup();
  await held;
  return jobId;
}

const failPoint = (member: Member, name: string, mode: unknown, data = {}) =>
  member.command({ configureFailPoint: name, mode, data });

async function secondaries() {
  const primary = await set.primary();
  return set.members.filter((member) => member !== primary);
}

test('three coordinators queue an occurrence, take a sample, prune and send an alert once', async () => {
  const { api } = fleet.coordinator;
  const hooks = await startWebhookReceiver();
  await api.post('/api/channels', { transport: 'webhook', name: 'Pager', url: `${hooks.url}/pager` });
  const { device, expectSuccess } = await deviceOn(all[1]!);
  await device.call('PATCH', '', { schedule: '0 0 29 2 *' });
  await db.devices.updateOne({ _id: device.id }, { $set: { next_due_at: new Date() } });
  await expectSuccess((await until(() => db.jobs.findOne({ device_id: device.id })))!._id);

  const record = () => db.repositories.findOne({ _id: device.id });
  const before = (await record())!.generation;
  await device.call('POST', '/prune');
  await until(async () => (await record())!.maintained_at);
  await device.call('PATCH', '', { sources: [filesSource('data', '/no/such/folder')] });
  await device.backUp();
  const failures = () => hooks.to('/pager').filter(({ body }) => body.includes(device.id));
  await until(() => failures().length > 0);
  // More passes than there are coordinators.
  const { pass } = (await db.watch.findOne())!;
  await until(async () => (await db.watch.findOne())!.pass > pass + 6);

  expect(await db.jobs.countDocuments({ due_at: { $exists: true } })).toBe(1);
  expect(await db.samples.countDocuments({ tenant_id: null })).toBe(1);
  expect((await record())!.generation).toBe(before + 1);
  expect(failures()).toHaveLength(1);
  hooks.close();
});

test('a rolling restart fails no backup', async () => {
  const { device, expectSuccess } = await deviceOn(all[0]!);
  const jobId = await heldBackup(device);
  for (const coordinator of all) {
    expect(await coordinator.stop('SIGTERM')).toBe(0);
    // The last one goes while the backup stores its packs and commits.
    if (coordinator === all[1]) fleet.gate.open();
    await coordinator.start();
  }
  await expectSuccess(jobId);
});

test('a commit is finished by another coordinator when its own is stopped or killed', async () => {
  const { data, device, expectSuccess, prefer } = await deviceOn(all[0]!);
  for (const [coordinator, signal] of [
    [all[1]!, 'SIGTERM'],
    [all[2]!, 'SIGKILL'],
  ] as const) {
    writeFileSync(join(data, 'file'), signal);
    prefer(coordinator);
    // The commit stands still between its record and the catalogue.
    const slow = {
      failCommands: ['insert'],
      namespace: 'bkp.snapshots',
      blockConnection: true,
      blockTimeMS: 30_000,
    };
    const primary = await set.primary();
    const { count } = await failPoint(primary, 'failCommand', { times: 1 }, slow);
    const jobId = await device.queueBackup();
    await primary.command({ waitForFailPoint: 'failCommand', timesEntered: count + 1, maxTimeMS: 60_000 });
    await coordinator.stop(signal);
    await expectSuccess(jobId);
  }
  expect(await device.snapshots()).toHaveLength(2);
  await device.restic('check');
});

test('agents, jobs and commands leave a coordinator that is frozen, and one that is cut off from MongoDB', async () => {
  const [frozen, cutOff] = [all[1]!, all[2]!];
  const sockets: Socket[] = [];
  let isCut = false;
  const { port } = await set.primary();
  const relay = createServer((socket) => {
    sockets.push(socket.on('error', () => undefined));
    if (isCut) return;
    const onward = connect(port, '127.0.0.1').on('error', () => undefined);
    sockets.push(onward);
    socket.pipe(onward).pipe(socket);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  cutOff.settings.BKP_MONGO_URL = `mongodb://127.0.0.1:${(relay.address() as AddressInfo).port}/?directConnection=true`;
  await Promise.all([frozen, cutOff].map((each) => each.kill().then(() => each.start())));
  const [busy, idle] = await Promise.all([deviceOn(frozen), deviceOn(cutOff)]);
  busy.prefer(frozen);
  const jobId = await heldBackup(busy.device);

  process.kill(frozen.pid!, 'SIGSTOP');
  isCut = true;
  for (const socket of sockets) socket.unpipe();
  fleet.gate.open();
  const queued = await idle.device.queueBackup();
  expect((await cutOff.api.request('GET', '/healthz')).status).toBe(503);
  expect(await busy.agent.bkp(['snapshots'])).toMatchObject({ code: 0, stderr: '' });

  const newcomer = await TestDevice.add(fleet, [], new TestAgent());
  expect(await newcomer.agent.bkp(['enroll'], await newcomer.token())).toMatchObject({ code: 0 });
  const { key_pem } = newcomer.agent.readState('identity.json');
  newcomer.agent.editState('identity.json', { renew_after: new Date(0) });
  newcomer.agent.start();
  await until(() => newcomer.agent.readState('identity.json').key_pem !== key_pem);

  await Promise.all([busy.expectSuccess(jobId), idle.expectSuccess(queued)]);
  for (const { agent } of [busy, idle]) {
    expect(await agent.status()).toMatchObject({ connected: true, coordinator: addressOf(all[0]!) });
  }
  await Promise.all([frozen.kill(), cutOff.kill()]);
  for (const socket of sockets) socket.destroy();
  relay.close();
});

test('a change feed misses no write that was waiting for its majority when the feed opened', async () => {
  const things = db.jobs.db.collection<{ _id: string }>('things');
  await things.insertOne({ _id: 'first' });
  const lagging = await secondaries();
  for (const member of lagging) await member.command({ fsync: 1, lock: true });
  await things.insertOne({ _id: 'late' }, { writeConcern: { w: 1 } });
  const feed = new ChangeFeed(things, 10);
  const seen = await feed
    .follow(() => things.distinct('_id'))
    .finally(async () => {
      for (const member of lagging) await member.command({ fsyncUnlock: 1 });
    });
  expect(seen).toEqual(['first']);

  await things.insertOne({ _id: 'last' });
  expect(await feed.follow(async (changed) => changed)).toEqual(['late', 'last']);
});

test('a frozen primary costs no attempt, and nothing that it acknowledged is missed', async () => {
  const { device, expectSuccess } = await deviceOn(all[0]!);
  const jobId = await heldBackup(device);
  const [primary, others] = [await set.primary(), await secondaries()];
  // So the next primary has this write, but does not yet show it to a plain majority read.
  for (const member of others) await failPoint(member, 'disableSnapshotting', 'alwaysOn');
  const things = db.jobs.db.collection<{ _id: string }>('things');
  await things.insertOne({ _id: 'acknowledged' });

  process.kill(primary.pid, 'SIGSTOP');
  fleet.gate.open();
  const next = await set.primary();
  const reading = things.findOne({ _id: 'acknowledged' });
  const plain = { find: 'things', filter: { _id: 'acknowledged' }, readConcern: { level: 'majority' } };
  expect((await next.command(plain, 'bkp')).cursor.firstBatch).toEqual([]);
  await things.findOne({}, { readConcern: 'local' });
  for (const member of others) await failPoint(member, 'disableSnapshotting', 'off');
  await things.insertOne({ _id: 'after' });
  expect(await reading).not.toBeNull();
  await expectSuccess(jobId);

  // An upgrade builds its indexes with a member still away.
  await db.jobs.dropIndex('claim_by_1');
  await db.singletons.updateOne({ _id: 'schema_version' }, { $set: { value: 0 } });
  await migrate(db);
  expect(await db.jobs.indexExists('claim_by_1')).toBe(true);
});
