import { mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { WatchedStorage } from '../../coordinator/verification/watched-storage.js';
import { takeTurn } from '../../coordinator/verification/turn.js';
import { SECOND } from '../../shared/clock.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { altered } from '../../shared/storage/views.js';
import { CoordinatorApi } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { filesIn, flipBit, rewrite, verificationOf } from '../harness/damage.js';

const rig = useRig();

/** A device with one snapshot of `/file`, whose data is in the largest pack. */
async function backedUp() {
  const { agent, link, lease: first } = await rig.startBackup();
  const save = async (lease: typeof first, content: string) => {
    rig.clock.advance(SECOND);
    const { snapshotId } = await agent.commit(lease, await agent.upload(lease, content));
    await link.report(lease);
    return snapshotId;
  };
  const snapshot = await save(first, Array.from({ length: 300 }, (_, n) => Math.sin(n)).join());
  const id = agent.deviceId;
  const folder = rig.repositoryFolder(id);
  async function backUpAgain() {
    await rig.run(id);
    return save((await link.next('job')).lease!, 'other');
  }
  return {
    id,
    folder,
    snapshot,
    backUpAgain,
    pack: filesIn(folder, 'data')[0]!,
    ...verificationOf(rig.api, id),
  };
}

test('a device has no proof until a drill passes, and a failed drill does not advance it', async () => {
  const { id, pack, verify, device, snapshots } = await backedUp();
  expect(await device()).toMatchObject({ proven_restorable_at: null, read_through_at: null, damage: null });
  const proven_restorable_at = rig.clock.now().toISOString();
  expect(await verify()).toMatchObject({ faults: [], last_drill: { passed: true, files: 1 } });

  rig.clock.advance(SECOND);
  rewrite(pack, (bytes) => bytes.subarray(0, 100));
  expect(await verify()).toMatchObject({
    last_drill: { passed: false },
    faults: [{ message: expect.stringContaining('wrong size'), harmless: false }],
  });
  expect(await device()).toMatchObject({ proven_restorable_at, damage: { snapshots: 1 } });
  expect(await snapshots()).toMatchObject([{ restorable: true, damage: { files: 1, paths: ['/file'] } }]);
  expect(await rig.api.get('/api/verification/damaged')).toMatchObject({ items: [{ device_id: id }] });

  const { token } = await rig.api.post<{ token: string }>('/api/tokens', { name: 'v', role: 'viewer' });
  const viewer = verificationOf(new CoordinatorApi(rig.api.url, token), id);
  expect(await viewer.snapshots()).toMatchObject([{ damage: { files: 1, paths: null } }]);
});

test('a snapshot whose own file, key or config is lost is not restorable until a copy is put back', async () => {
  const { id, folder, snapshot, verify, snapshots } = await backedUp();
  const aside = join(rig.folder, 'aside');
  for (const path of [join(folder, 'config'), ...filesIn(folder, 'keys'), ...filesIn(folder, 'snapshots')]) {
    renameSync(path, aside);
    expect(await verify(), path).toMatchObject({ damage: { snapshots: 1 }, proven_restorable_at: null });
    renameSync(aside, path);
    flipBit(path);
    expect(await verify(), path).toMatchObject({ damage: { snapshots: 1 }, faults: [{ harmless: false }] });
    expect(await snapshots()).toMatchObject([{ restorable: false }]);
    flipBit(path);
  }
  await expect(rig.api.post(`/api/devices/${id}/restore`, { snapshot })).rejects.toThrow('snapshot_lost');
  expect(await verify()).toMatchObject({ damage: null, faults: [] });
  expect(await snapshots()).toMatchObject([{ restorable: true, damage: null }]);
});

test.for([
  ['damaged', flipBit],
  ['missing', rmSync],
] as const)('a %s index is damage that hits no file, and the next backup heals it', async ([, harm]) => {
  const { folder, verify, once, backUpAgain } = await backedUp();
  harm(filesIn(folder, 'index')[0]!);
  expect(await verify()).toMatchObject({ damage: { snapshots: 0 }, last_drill: { passed: true } });
  await backUpAgain();
  expect((await once(({ damage }) => !damage)).faults.filter(({ harmless }) => !harmless)).toEqual([]);
});

test('a pack with a damaged header is kept from backups until a good copy is put back', async () => {
  const { id, pack, verify } = await backedUp();
  const unsound = async () => (await rig.context.db.repositories.findOne({ _id: id }))!.unsound;
  flipBit(pack, -10);
  expect(await verify()).toMatchObject({ damage: { snapshots: 0 } });
  expect(await unsound()).toEqual([pack.slice(-72)]);
  flipBit(pack, -10);
  expect(await verify()).toMatchObject({ damage: null, faults: [] });
  expect(await unsound()).toEqual([]);
});

test('data that the device no longer has stays lost, until its snapshot is forgotten', async () => {
  const { id, pack, snapshot, verify, snapshots, backUpAgain } = await backedUp();
  await backUpAgain();
  flipBit(pack);
  expect(await verify()).toMatchObject({ damage: { snapshots: 1 }, last_drill: { passed: true } });
  await rig.api.post(`/api/devices/${id}/snapshots/${snapshot}/forget`);
  expect(await verify()).toMatchObject({ damage: null });
  expect(await snapshots()).toMatchObject([{ damage: { paths: ['/file'] } }, { damage: null }]);
});

test('storage that is not mounted is a problem, and no damage', async () => {
  const { verify, snapshots } = await backedUp();
  renameSync(rig.storage, `${rig.storage}-away`);
  mkdirSync(join(rig.storage, 'unrelated'), { recursive: true });
  const found = await verify();
  rmdirSync(join(rig.storage, 'unrelated'));
  renameSync(`${rig.storage}-away`, rig.storage);
  expect(found).toMatchObject({ problem: expect.any(String), damage: null, proven_restorable_at: null });
  expect(await snapshots()).toMatchObject([{ restorable: true, damage: null }]);
  expect(await verify()).toMatchObject({ problem: null, last_drill: { passed: true } });
});

test('an object that storage will not give reaches the engine only the second time, and only if others are given', async () => {
  const { folder } = await backedUp();
  const real = new FolderStorage(folder);
  const read = (fails: (key: string) => boolean, before: string[]) => {
    const failing = altered(real, {
      read: (key) =>
        fails(key) ? Promise.reject(storageErrors.storage_unavailable('', '')) : real.read(key),
    });
    return new WatchedStorage(failing, new Set(before)).storage.read('pack');
  };
  await expect(read((key) => key === 'pack', [])).rejects.toMatchObject({ code: 'storage_out_of_reach' });
  await expect(read(() => true, ['pack'])).rejects.toMatchObject({ code: 'storage_out_of_reach' });
  await expect(read((key) => key === 'pack', ['pack'])).rejects.toMatchObject({
    code: 'storage_unavailable',
  });
});

test('what looks lost after maintenance has ruled is not recorded, but looked at again', async () => {
  const { id: _id, snapshot, snapshots } = await backedUp();
  const { repositories } = rig.context.db;
  const record = (await repositories.findOne({ _id }))!;
  const end = await takeTurn(rig.context, record, 1, async () => {
    await repositories.updateOne({ _id }, { $inc: { generation: 1 } });
    const hits = new Map([[snapshot, { whole: true, count: 0, paths: [] }]]);
    return { bytesRead: 0, refused: [], findings: { faults: [], hits } };
  });
  expect(end).toEqual({ state: {}, nextAt: rig.clock.now(), answered: false });
  expect(await snapshots()).toMatchObject([{ restorable: true }]);
});

test('a device with no backups has nothing to verify', async () => {
  const reply = await rig.api.request('POST', `/api/devices/${await rig.addDevice()}/verify`);
  expect(reply).toMatchObject({ status: 409, body: { error: { code: 'nothing_to_verify' } } });
});
