import { expect, test } from 'vitest';
import { project } from '../../coordinator/capacity/projection.js';
import { newId } from '../../coordinator/database/ids.js';
import { termsOf } from '../../coordinator/maintenance/terms.js';
import { DAY, MINUTE } from '../../shared/clock.js';
import { writeIndex } from '../../shared/repository/index-files.js';
import { takeInventory } from '../../shared/repository/inventory.js';
import { sealSnapshot, storeSnapshot } from '../../shared/repository/snapshots.js';
import { without } from '../../shared/repository/unsound.js';
import { DEFAULT_RETENTION } from '../../shared/retention/policy.js';
import { locking } from '../../shared/storage/views.js';
import { Forge } from '../harness/forge.js';
import { FLOOR, SimulatedDevice, useDatabase } from '../harness/simulated-device.js';
import { noise } from '../harness/workbench.js';

const database = useDatabase();
const FILES = 100;

const noRequests = () => ({ list: 0, read: 0, create: 0, extendLock: 0, remove: 0 });

/** What a backup sees until the next round of maintenance. */
async function viewOf(device: SimulatedDevice) {
  const { offLimits, lockedUntil } = await termsOf(device.context, device.owner);
  const repository = without(
    { ...device.repository, storage: locking(device.storage, lockedUntil) },
    offLimits,
  );
  return { repository, forge: new Forge(repository, (await takeInventory(repository)).index) };
}

/** Writes what a commit writes, without reading the whole index each time, which 35,000 runs could not afford. */
async function backUpQuickly(
  device: SimulatedDevice,
  { repository, forge }: Awaited<ReturnType<typeof viewOf>>,
) {
  const tree = forge.treeOf(device.files);
  await writeIndex(repository, await forge.storePacks());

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

const DAILY = { interval: DAY, changed: 2, fileBytes: 4000, retention: DEFAULT_RETENTION };
const LAST_SEVEN = { ...DEFAULT_RETENTION, keep_daily: 0, keep_weekly: 0, keep_monthly: 0 };

test.for([
  { ...DAILY, name: 'daily' },
  { ...DAILY, name: 'daily, last 7 only, in one pack', retention: LAST_SEVEN },
  {
    ...DAILY,
    name: 'daily, last 7 only, in several packs',
    retention: LAST_SEVEN,
    changed: 1,
    fileBytes: 750_000,
  },
  { ...DAILY, name: 'every 15 minutes', interval: 15 * MINUTE, changed: 1 },
])(
  'a year of backups $name stays within its projection, and locked',
  async ({ name, interval, changed, fileBytes, retention }) => {
    const device = await SimulatedDevice.add(database.db, retention, name);
    const { storage } = device;
    const edit = (file: number, run: number) =>
      device.files.set(`folder${file % 10}/file${file}`, noise(fileBytes, `${file} ${run}`));
    for (let file = 0; file < FILES; file++) edit(file, 0);
    await device.backUp();
    const versionBytes = storage.occupied;

    const counted = { backup: noRequests(), maintenance: noRequests() };
    let shortestLock = Infinity;
    const counting = async (purpose: keyof typeof counted, work: () => Promise<unknown>) => {
      storage.before = (call, key) => {
        counted[purpose][call]++;
        // A lock is at its shortest just before it is extended.
        if (call === 'extendLock')
          shortestLock = Math.min(shortestLock, storage.objects.get(key)!.lockedUntil - +device.clock.now());
      };
      await work();
      storage.before = undefined;
    };

    const runs = (365 * DAY) / interval;
    const runsPerRealCommit = interval === DAY ? 1 : (7 * DAY) / interval;
    let view: Awaited<ReturnType<typeof viewOf>> | undefined;
    let [peak, occupied, bytesPerRun, realCommits] = [0, 0, 0, 0];
    for (let run = 1; run <= runs; run++) {
      const isReal = run % runsPerRealCommit === 0;
      const listings = counted.maintenance.list;
      // Storage is at its fullest around a round: just before a deletion, or just after a repack.
      if (device.maintenanceAt <= new Date(+device.clock.now() + interval)) occupied = storage.occupied;
      await counting('maintenance', () => device.wait(interval - (isReal ? 1000 : 0)));
      expect(device.problem).toBeNull();
      if (counted.maintenance.list > listings) {
        peak = Math.max(peak, occupied, storage.occupied);
        view = undefined;
      }

      // Scattered, so that every pack dies a little at a time, which is the hardest case for prune.
      for (let file = 0; file < changed; file++) edit(noise(4, `${run} ${file}`).readUInt32LE() % FILES, run);
      if (isReal) {
        await counting('backup', () => device.backUp());
        await device.expectKeptAreLocked();
        realCommits++;
        view = undefined;
      } else {
        await backUpQuickly(device, (view ??= await viewOf(device)));
      }
      if (run === 10) bytesPerRun = (storage.occupied - versionBytes) / 10;
    }
    expect(shortestLock).toBeGreaterThanOrEqual(FLOOR);

    const terms = { runsPerMonth: runs / 12, retention, lockFloorDays: 14 };
    const { steadyStateBytes } = project({ bytesPerRun, versionBytes, runsAveraged: 10 }, terms);
    console.log(name, { peakOfProjection: peak / steadyStateBytes, realCommits, ...counted });
    expect(peak).toBeLessThanOrEqual(steadyStateBytes);
    await device.expectAllRestore();
    await device.expectResticAccepts();
  },
);
