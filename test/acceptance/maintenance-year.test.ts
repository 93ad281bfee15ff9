import { expect, test } from 'vitest';
import { project } from '../../coordinator/capacity/projection.js';
import { newId } from '../../coordinator/database/ids.js';
import { lockDateOf, termsOf } from '../../coordinator/maintenance/terms.js';
import { DAY, MINUTE } from '../../shared/clock.js';
import type { BlobIndex } from '../../shared/repository/blob-index.js';
import { writeIndex } from '../../shared/repository/index-files.js';
import { takeInventory } from '../../shared/repository/inventory.js';
import { blobsIn } from '../../shared/repository/pack.js';
import { sealSnapshot, storeSnapshot } from '../../shared/repository/snapshots.js';
import { without } from '../../shared/repository/unsound.js';
import { DEFAULT_RETENTION } from '../../shared/retention/policy.js';
import { locking } from '../../shared/storage/views.js';
import { Forge } from '../harness/forge.js';
import { SimulatedDevice, useDatabase } from '../harness/simulated-device.js';
import { noise } from '../harness/workbench.js';

const database = useDatabase();
const FILES = 100;
const FILE_BYTES = 4000;

const noRequests = () => ({ list: 0, read: 0, create: 0, extendLock: 0, remove: 0 });

/** Writes what a commit writes, without reading the whole index each time, which 35,000 runs could not afford. */
async function backUpQuickly(device: SimulatedDevice, index: BlobIndex) {
  const storage = locking(device.storage, await lockDateOf(device.context, device.owner));
  const repository = { ...device.repository, storage };
  const forge = new Forge(repository, index);
  const tree = forge.treeOf(device.files);
  const packs = await forge.storePacks();
  for (const pack of packs) for (const blob of blobsIn(pack)) index.add(pack.id, blob);
  await writeIndex(repository, packs);

  const figures = { files: FILES, bytesTotal: 0, bytesTransferred: 0, bytesStored: 0 };
  const facts = { tree, time: device.clock.now(), complete: true, figures };
  const snapshot = sealSnapshot(repository, { ...facts, paths: ['/'], hostname: 'host', source: 'home' });
  await storeSnapshot(repository, snapshot);
  const source = { name: 'home', plugin: 'files', config: {} };
  await device.db.snapshots.insertOne({
    _id: newId(),
    ...device.owner,
    ...facts,
    snapshot_id: snapshot.id,
    job_id: '',
    source,
  });
  device.saved.set(tree, new Map(device.files));
}

test.for([
  { name: 'daily', interval: DAY, changed: 2, retention: DEFAULT_RETENTION },
  {
    name: 'daily, keeping only the last 7',
    interval: DAY,
    changed: 2,
    retention: { ...DEFAULT_RETENTION, keep_daily: 0, keep_weekly: 0, keep_monthly: 0 },
  },
  { name: 'every 15 minutes', interval: 15 * MINUTE, changed: 1, retention: DEFAULT_RETENTION },
])(
  'a year of backups $name stays within its projection, and locked',
  async ({ name, interval, changed, retention }) => {
    const device = await SimulatedDevice.add(database.db, retention, name);
    const { storage } = device;
    const edit = (file: number, run: number) =>
      device.files.set(`folder${file % 10}/file${file}`, noise(FILE_BYTES, `${file} ${run}`));
    for (let file = 0; file < FILES; file++) edit(file, 0);
    await device.backUp();
    const versionBytes = storage.occupied;

    let peak = 0;
    let index: BlobIndex | undefined;
    const counted = { backup: noRequests(), maintenance: noRequests() };
    const counting = async (purpose: keyof typeof counted, work: () => Promise<unknown>) => {
      storage.before = (call) => counted[purpose][call]++;
      await work();
      storage.before = undefined;
    };

    const runs = (365 * DAY) / interval;
    // One run a day is a real commit.
    const runsPerDay = DAY / interval;
    let bytesPerRun = 0;
    for (let run = 1; run <= runs; run++) {
      const rounds = counted.maintenance.list;
      await counting('maintenance', () => device.wait(interval - (run % runsPerDay === 0 ? 1000 : 0)));
      if (counted.maintenance.list > rounds) index = undefined;
      expect(device.problem).toBeNull();

      // Scattered, so that every pack dies a little at a time, which is the hardest case for prune.
      for (let file = 0; file < changed; file++) edit(noise(4, `${run} ${file}`).readUInt32LE() % FILES, run);
      if (run % runsPerDay === 0) {
        await counting('backup', () => device.backUp());
        await device.expectKeptAreLocked();
        index = undefined;
      } else {
        const { offLimits } = index ? { offLimits: undefined } : await termsOf(device.context, device.owner);
        if (offLimits) index = (await takeInventory(without(device.repository, offLimits))).index;
        await backUpQuickly(device, index!);
      }
      if (run === 30) bytesPerRun = (storage.occupied - versionBytes) / 30;
      if (run % runsPerDay === 0) peak = Math.max(peak, storage.occupied);
    }

    const terms = { runsPerMonth: runs / 12, retention, lockFloorDays: 14 };
    const { steadyStateBytes } = project({ bytesPerRun, versionBytes, runsAveraged: 30 }, terms);
    console.log(name, { peakOfProjection: peak / steadyStateBytes, ...counted });
    expect(peak).toBeLessThanOrEqual(steadyStateBytes);
    await device.expectAllRestore();
    await device.expectResticAccepts();
  },
);
