import { expect, onTestFinished, test } from 'vitest';
import { extendLocks } from '../../coordinator/maintenance/extension.js';
import { cancelPurge, orderPurge } from '../../coordinator/maintenance/purge-orders.js';
import { markUnsound, reconsider } from '../../coordinator/maintenance/record.js';
import { secureSnapshot } from '../../coordinator/maintenance/secure.js';
import { lockStatusOf } from '../../coordinator/maintenance/status.js';
import { askForPrune, followFloor } from '../../coordinator/maintenance/record.js';
import { DAY, MINUTE, systemClock } from '../../shared/clock.js';
import { keyOf } from '../../shared/repository/layout.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { LockedMemory } from '../harness/locked-memory.js';
import { FLOOR, SimulatedDevice, useDatabase } from '../harness/simulated-device.js';
import { noise } from '../harness/workbench.js';

const database = useDatabase();
const SIZE = 100_000;

/** Keeps one snapshot and has two, which share half their data. */
async function withTwoSnapshots() {
  const device = await SimulatedDevice.add(database.db, { keep_last: 1 });
  device.files.set('a/changes', noise(2 * SIZE, 1)).set('a/stays', noise(SIZE, 2));
  const old = await device.backUp();
  device.files.set('a/changes', noise(2 * SIZE, 3));
  return { device, old, newest: await device.backUp() };
}

async function withExpiring() {
  const made = await withTwoSnapshots();
  await reconsider(
    made.device.context,
    { _id: made.device.owner.device_id },
    { $set: { prune_asked: true } },
  );
  await made.device.maintain();
  const [{ expires_at }] = await made.device.catalog();
  return { ...made, remaining: +expires_at! - +made.device.clock.now() };
}

const listed = async (device: SimulatedDevice) =>
  (await device.catalog()).map(({ snapshot_id }) => snapshot_id);
const largestPack = ({ storage }: SimulatedDevice) =>
  [...storage.objects].sort(([, a], [, b]) => b.bytes.length - a.bytes.length)[0];

test('a forgotten snapshot stays restorable for the floor, even where storage would let it go, and then its space returns', async () => {
  const { device, old, newest, remaining } = await withExpiring();
  expect(remaining).toBeGreaterThanOrEqual(FLOOR);
  for (const object of device.storage.objects.values()) object.lockedUntil = 0;
  await device.wait(remaining - 1);
  expect(await listed(device)).toEqual([old, newest]);
  await device.expectAllRestore();

  const removed: string[] = [];
  device.storage.before = (call, key) => call === 'remove' && removed.push(key.split('/')[0]);
  await device.wait(1);
  expect([...new Set(removed)]).toEqual(['snapshots', 'index', 'data']);
  expect(await listed(device)).toEqual([newest]);
  expect(device.storage.occupied).toBeLessThan(3.1 * SIZE);
  await device.expectResticAccepts();
});

test.for(['a change of retention', 'a pin', 'a hold'])(
  'forgetting is undone by %s, at the last moment',
  async (how) => {
    const { device, old, newest, remaining } = await withExpiring();
    await device.wait(remaining - 1);
    if (how === 'a change of retention') await device.setRetention({ keep_last: 2 });
    else if (how === 'a pin')
      await device.db.snapshots.updateOne({ snapshot_id: old }, { $set: { pinned: true } });
    else
      await reconsider(
        device.context,
        { _id: device.owner.device_id },
        { $addToSet: { held_sources: 'home' } },
      );

    await device.wait(1);
    await device.expectKeptAreLocked();
    await device.wait(60 * DAY);
    expect(await listed(device)).toEqual([old, newest]);
    await device.expectAllRestore();
    await device.expectResticAccepts();
  },
);

test('a pin that comes while the snapshot is being deleted is refused, not lost', async () => {
  const { device, remaining } = await withExpiring();
  const [snapshot] = await device.catalog();
  let refusal: unknown;
  device.storage.before = async (call) =>
    call === 'remove' && (refusal ??= await secureSnapshot(device.context, snapshot).catch((error) => error));
  await device.wait(remaining);
  expect(refusal).toMatchObject({ code: 'snapshot_being_deleted' });
});

test('a backup that built on data which was condemned while it slept is refused, and its retry is whole', async () => {
  const { device } = await withTwoSnapshots();
  device.files.set('a/changes', noise(2 * SIZE, 1));
  const { commit } = await device.upload();
  await device.wait(FLOOR);
  await expect(commit()).rejects.toMatchObject({ code: 'snapshot_data_missing' });
  await device.backUp();
  await device.wait(60 * DAY);
  await device.expectAllRestore();
});

test('the packs of a backup that takes months stay, and stay locked', async () => {
  const device = await SimulatedDevice.add(database.db);
  device.files.set('a/file', noise(SIZE));
  const { commit } = await device.upload();
  await device.wait(90 * DAY);
  await commit();
  await device.expectKeptAreLocked();
});

test('the packs of a failed backup wait a month for the next one, and no longer', async () => {
  const device = await SimulatedDevice.add(database.db);
  const { owner, clock, storage } = device;
  device.files.set('a/file', noise(SIZE));
  const failToUpload = async () => {
    const written = storage.objects.size;
    await device.upload();
    const running = { device_id: owner.device_id, state: 'running' } as const;
    await database.db.jobs.updateOne(running, { $set: { state: 'failed', finished_at: clock.now() } });
    return storage.objects.size - written;
  };
  expect(await failToUpload()).toBe(2);
  clock.advance(29 * DAY);
  await device.maintain();
  expect(await failToUpload()).toBe(0);
  clock.advance(14 * DAY);
  await device.maintain();
  expect(await failToUpload()).toBe(2);
});

test.for(['a pack', 'a snapshot'])(
  'when %s that is needed has gone, nothing is deleted, but locks move on',
  async (what) => {
    const { device, newest } = await withTwoSnapshots();
    const key = what === 'a pack' ? largestPack(device)[0] : keyOf('snapshots', newest);
    device.storage.objects.delete(key);
    const before = [...device.storage.objects.keys()];
    await device.wait(60 * DAY);

    expect(device.problem).toContain('Nothing was deleted');
    expect([...device.storage.objects.keys()]).toEqual(before);
    for (const { lockedUntil } of device.storage.objects.values())
      expect(lockedUntil).toBeGreaterThan(+device.clock.now() + FLOOR);
  },
);

test('an outage is no damage, and what it held up is done within minutes of its end', async () => {
  const { device, newest, remaining } = await withExpiring();
  await device.wait(remaining - 1);
  device.storage.before = () => Promise.reject(storageErrors.storage_unavailable('memory', 'down'));
  await device.wait(1);
  expect(device.problem).toContain('is not available');
  device.storage.before = undefined;
  await device.wait(10 * MINUTE);
  expect(device.problem).toBeNull();
  expect(await listed(device)).toEqual([newest]);
});

test('storage that is full still gets its locks extended, and is rid of what has expired', async () => {
  const { device, newest, remaining } = await withExpiring();
  await device.wait(remaining - 1);
  device.files.set('a/changes', noise(2 * SIZE, 4));
  const latest = await device.backUp();
  await askForPrune(device.context, device.owner.device_id);
  device.storage.before = (call) => call === 'create' && Promise.reject(storageErrors.storage_full('memory'));
  device.clock.advance(FLOOR);
  await device.maintain();
  expect(device.problem).toContain('is full');
  expect(await listed(device)).toEqual([newest, latest]);
  await device.expectKeptAreLocked();
  await device.expectAllRestore();
});

test('one object whose lock cannot be extended leaves no other unlocked', async () => {
  const storage = new LockedMemory(systemClock);
  const keys = Array.from({ length: 100 }, (_, number) => String(number));
  for (const key of keys) await storage.create(key, Buffer.alloc(1));
  storage.before = (_, key) => key === '0' && Promise.reject(storageErrors.storage_denied('memory', 'no'));
  await expect(extendLocks(storage, keys, new Date(DAY))).rejects.toMatchObject({ code: 'storage_denied' });
  expect(keys.filter((key) => storage.objects.get(key)!.lockedUntil < DAY)).toEqual(['0']);
});

test('a clock that jumps years ahead moves no lock', async () => {
  const { device } = await withTwoSnapshots();
  const locks = async () => [
    (await device.db.repositories.findOne({ _id: device.owner.device_id }))!.locking_to,
    ...[...device.storage.objects.values()].map(({ lockedUntil }) => lockedUntil),
  ];
  const before = await locks();
  device.clock.advance(3650 * DAY);
  await expect(device.maintain(() => Promise.reject(new Error('clocks differ')))).rejects.toThrow('differ');
  expect(await locks()).toEqual(before);
});

test('what was written under a floor of 0 is locked as soon as there is a floor again', async () => {
  const { device } = await withTwoSnapshots();
  for (const object of device.storage.objects.values()) object.lockedUntil = 0;
  await followFloor(device.context, 0, FLOOR / DAY);
  await device.maintain();
  await device.expectKeptAreLocked();
});

test('asking for a prune does not make a purge that has begun look whole', async () => {
  const { device } = await withTwoSnapshots();
  const { device_id } = device.owner;
  await orderPurge(device.context, [device_id]);
  await device.wait(60 * DAY);
  await askForPrune(device.context, device_id);
  await expect(cancelPurge(device.context, device_id)).rejects.toMatchObject({ code: 'purge_under_way' });
});

test('a damaged pack is stored again by the next backup, and then pruned', async () => {
  const { device } = await withTwoSnapshots();
  const [key, { bytes }] = largestPack(device);
  bytes[bytes.length - SIZE] ^= 1;
  await markUnsound(device.context, device.owner.device_id, [key]);
  await device.backUp();
  await device.wait(45 * DAY);
  expect(device.storage.objects.has(key)).toBe(false);
  expect((await lockStatusOf(device.context, device.owner.device_id))?.record.unsound).toEqual([]);
  await device.expectResticAccepts();
});

test.for(['snapshots', 'index', 'data'])(
  'one object in %s under a longer lock holds up only what it needs',
  async (kind) => {
    const { device, old, remaining } = await withExpiring();
    const condemned = await device.db.ledgers.distinct('keys', { device_id: device.owner.device_id });
    const stuck = kind === 'snapshots' ? keyOf(kind, old) : condemned.find((key) => key.startsWith(kind))!;
    device.storage.objects.get(stuck)!.lockedUntil += 10 * DAY;
    await device.wait(remaining);
    expect(device.problem).toBeNull();
    expect(device.storage.objects.has(stuck)).toBe(true);
    expect(condemned.filter((key) => !device.storage.objects.has(key))).not.toEqual([]);
    await device.expectResticAccepts();

    await device.wait(11 * DAY);
    expect(condemned.filter((key) => device.storage.objects.has(key))).toEqual([]);
  },
);

test('while all deletion is on hold, even what was expiring stays', async () => {
  const { device, old, newest } = await withExpiring();
  await device.db.singletons.insertOne({
    _id: 'deletion_hold',
    value: { since: device.clock.now(), reason: 'test' },
  });
  onTestFinished(async () => void (await device.db.singletons.deleteOne({ _id: 'deletion_hold' })));
  await device.wait(60 * DAY);
  expect(device.storage.requests.remove).toBe(0);
  expect(await listed(device)).toEqual([old, newest]);
  await device.expectKeptAreLocked();
});

test('a snapshot that the catalogue does not know is kept', async () => {
  const { device, old } = await withTwoSnapshots();
  await device.db.snapshots.deleteOne({ snapshot_id: old });
  await device.wait(60 * DAY);
  expect(device.storage.objects.has(keyOf('snapshots', old))).toBe(true);
  await device.expectResticAccepts();
});

test('a purge takes the last byte when it said it would, and no sooner', async () => {
  const { device } = await withTwoSnapshots();
  const lastDeletionAt = await orderPurge(device.context, [device.owner.device_id]);
  await expect(device.backUp()).rejects.toMatchObject({ code: 'repository_purging' });
  await device.maintain();

  await device.wait(+lastDeletionAt! - +device.clock.now() - 1);
  await device.expectAllRestore();
  expect(await listed(device)).toHaveLength(2);
  await device.wait(5000);
  expect(device.storage.objects.size).toBe(0);
  await expect(cancelPurge(device.context, device.owner.device_id)).rejects.toMatchObject({
    code: 'purge_under_way',
  });
  expect(await listed(device)).toEqual([]);
});

test('a problem that is left from a finished purge is cleared by the next round', async () => {
  const { device } = await withTwoSnapshots();
  await orderPurge(device.context, [device.owner.device_id]);
  await device.maintain();
  await device.wait(60 * DAY);
  device.problem = 'The database did not answer.';
  await device.db.repositories.updateOne(
    { _id: device.owner.device_id },
    { $set: { problem: device.problem } },
  );
  await device.maintain();
  expect([device.problem, device.storage.objects.size]).toEqual([null, 0]);
});

test('a purge that is called off at the last moment loses nothing', async () => {
  const { device, newest } = await withTwoSnapshots();
  const end = await orderPurge(device.context, [device.owner.device_id]);
  await device.wait(+end! - +device.clock.now() - 1);
  await cancelPurge(device.context, device.owner.device_id);
  await device.wait(60 * DAY);
  expect(await listed(device)).toEqual([newest]);
  await device.expectKeptAreLocked();
  await device.expectResticAccepts();
});

test('a snapshot that missed an extension, was condemned and is then pinned gets its lock back', async () => {
  const { device, old } = await withTwoSnapshots();
  await device.setRetention({ keep_last: 2 });
  device.storage.before = (call) => call === 'extendLock' && Promise.reject(new Error('crash'));
  await expect(device.wait(FLOOR)).rejects.toThrow('crash');
  device.storage.before = undefined;

  await device.setRetention({ keep_last: 1 });
  await reconsider(device.context, { _id: device.owner.device_id }, { $set: { prune_asked: true } });
  await device.wait(2 * DAY);
  await device.db.snapshots.updateOne({ snapshot_id: old }, { $set: { pinned: true } });
  await device.maintain();
  await device.expectKeptAreLocked();
});
