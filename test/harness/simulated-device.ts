import { randomBytes } from 'node:crypto';
import { MongoClient } from 'mongodb';
import { afterAll, beforeAll, expect } from 'vitest';
import { clearHolds } from '../../coordinator/anomaly/holds.js';
import type { Context } from '../../coordinator/context.js';
import { collectionsOf, type Collections } from '../../coordinator/database/collections.js';
import { newId } from '../../coordinator/database/ids.js';
import { migrate } from '../../coordinator/database/migrations.js';
import { createTenant } from '../../coordinator/fleet/tenants.js';
import { newJob } from '../../coordinator/jobs/job.js';
import { leaseOf } from '../../coordinator/jobs/lease.js';
import { booksOf } from '../../coordinator/maintenance/books.js';
import { maintain } from '../../coordinator/maintenance/maintain.js';
import { lockDateOf, termsOf } from '../../coordinator/maintenance/terms.js';
import { writeCommit } from '../../coordinator/repositories/commit-steps.js';
import { Commits } from '../../coordinator/repositories/commits.js';
import { readSettings } from '../../coordinator/settings.js';
import { readContent } from '../../shared/browse/content.js';
import { walkTree } from '../../shared/browse/walk.js';
import { TreeAudit } from '../../shared/check/tree-audit.js';
import { DAY } from '../../shared/clock.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { takeInventory } from '../../shared/repository/inventory.js';
import { keyOf } from '../../shared/repository/layout.js';
import { initRepository, type Repository } from '../../shared/repository/repository.js';
import { readSnapshot } from '../../shared/repository/snapshots.js';
import { without } from '../../shared/repository/unsound.js';
import type { Retention } from '../../shared/retention/policy.js';
import { locking } from '../../shared/storage/views.js';
import { ManualClock } from './coordinator-rig.js';
import { Forge } from './forge.js';
import { LockedMemory } from './locked-memory.js';
import { silentLog, startMongo } from './mongo.js';
import { runProgram } from './processes.js';
import { tool } from './programs.js';
import { scratchFolder } from './scratch.js';

export const FLOOR = 14 * DAY;

/** One real database for the simulated devices of a test file. */
export function useDatabase() {
  const database = {} as { db: Collections };
  let close: () => Promise<void>;
  beforeAll(async () => {
    const mongo = await startMongo();
    const client = await MongoClient.connect(mongo.urlOf('fleet'));
    close = () => client.close().then(mongo.stop);
    await migrate((database.db = collectionsOf(client.db())));
  });
  afterAll(() => close());
  return database;
}

/** A device's repository on a clock of its own, under the coordinator's real commits and maintenance. */
export class SimulatedDevice {
  readonly clock = new ManualClock();
  readonly storage = new LockedMemory(this.clock);
  readonly password = randomBytes(32).toString('hex');
  /** What the device holds now. A name with a slash is in a folder. */
  readonly files = new Map<string, Buffer>();
  /** What each snapshot must give back. */
  readonly saved = new Map<string, Map<string, Buffer>>();
  readonly context: Context;
  owner!: { tenant_id: string; device_id: string };
  repository!: Repository;
  problem: string | null = null;
  maintenanceAt = new Date(0);

  private constructor(readonly db: Collections) {
    this.clock.time = new Date('2027-01-04T02:00:00Z');
    this.context = { db, clock: this.clock, log: silentLog, timing: readSettings({}).timing };
  }

  /** The id decides the phase of its steps. */
  static async add(db: Collections, retention?: Partial<Retention>, device_id = newId()) {
    const device = new SimulatedDevice(db);
    const tenant = await createTenant(device.context, { name: newId(), timezone: 'UTC' });
    device.owner = { tenant_id: tenant._id, device_id };
    if (retention) await device.setRetention(retention);
    const locked = locking(device.storage, await lockDateOf(device.context, device.owner));
    device.repository = {
      ...(await initRepository(locked, device.password, { managed: true })),
      storage: device.storage,
    };
    return device;
  }

  get commits() {
    const run: ConstructorParameters<typeof Commits>[1]['run'] = (_, order, mayWrite) =>
      writeCommit(this.storage, this.password, order, mayWrite);
    return new Commits(this.context, { run }, () => this.storage);
  }

  async setRetention(rules: Partial<Retention>) {
    const retention = {
      keep_last: 0,
      keep_daily: 0,
      keep_weekly: 0,
      keep_monthly: 0,
      keep_yearly: 0,
      ...rules,
    };
    await this.db.tenants.updateOne({ _id: this.owner.tenant_id }, { $set: { retention } });
  }

  catalog() {
    return this.db.snapshots.find({ device_id: this.owner.device_id }, { sort: { time: 1 } }).toArray();
  }

  /** Stores the packs as an agent would, under a running job. */
  async upload() {
    const { tenant_id, device_id } = this.owner;
    const job = {
      ...newJob({ _id: device_id, tenant_id }, 'backup', this.clock.now()),
      state: 'running' as const,
    };
    await this.db.jobs.insertOne({ ...job, sources: [{ name: 'home', plugin: 'files', config: {} }] });
    const end = () => this.db.jobs.updateOne({ _id: job._id }, { $set: { state: 'failed' } });
    const files = new Map(this.files);
    try {
      const { offLimits, lockedUntil } = await termsOf(this.context, this.owner);
      const repository = without(
        { ...this.repository, storage: locking(this.storage, lockedUntil) },
        offLimits,
      );
      const forge = new Forge(repository, (await takeInventory(repository)).index);
      const tree = forge.treeOf(files);
      await forge.storePacks();
      const order = {
        source: 'home',
        tree,
        paths: ['/'],
        parentSnapshotId: '',
        hostname: 'host',
        excludes: [],
        complete: true,
      };
      this.saved.set(tree, files);
      return { end, commit: () => this.commits.commit(leaseOf(job), order).finally(end) };
    } catch (error) {
      await end();
      throw error;
    }
  }

  async backUp() {
    this.clock.advance(1000);
    return (await (await this.upload()).commit()).snapshot_id;
  }

  async maintain(confirmClock = async () => {}) {
    // Its files are noise that is replaced wholesale, which is just what an attack looks like.
    await clearHolds(this.context, this.owner.device_id, { expected: true });
    const books = booksOf(this.context, this.owner.device_id, confirmClock);
    const round = await maintain(
      { storage: this.storage, password: this.password, enforcesLocks: true },
      books,
    );
    this.maintenanceAt = round.nextAt;
    if (round.problem !== undefined) this.problem = round.problem;
    await this.db.repositories.updateOne({ _id: this.owner.device_id }, { $set: { problem: this.problem } });
  }

  /** Lets time pass, with each round of maintenance when it is due. */
  async wait(milliseconds: number) {
    const end = new Date(+this.clock.now() + milliseconds);
    while (this.maintenanceAt <= end) {
      if (this.maintenanceAt > this.clock.now()) this.clock.time = this.maintenanceAt;
      await this.maintain();
    }
    if (end > this.clock.now()) this.clock.time = end;
  }

  /** Every listed snapshot, expiring or not, gives back what was saved. */
  async expectAllRestore() {
    const reader = await BlobReader.open(this.repository);
    for (const { snapshot_id } of await this.catalog()) {
      const { tree } = await readSnapshot(this.repository, snapshot_id);
      const expected = new Map(this.saved.get(tree));
      for await (const { path, node } of walkTree(reader, tree)) {
        if (node.type !== 'file') continue;
        const pieces = [];
        for await (const piece of readContent(reader, node.content)) pieces.push(piece);
        expect(Buffer.concat(pieces).equals(expected.get(path.slice(1))!), path).toBe(true);
        expected.delete(path.slice(1));
      }
      expect([...expected.keys()]).toEqual([]);
    }
  }

  /** Each snapshot that is not expiring could be restored from nothing but objects that are locked for the floor. */
  async expectKeptAreLocked() {
    const soon = [...this.storage.objects].filter(
      ([, { lockedUntil }]) => lockedUntil < +this.clock.now() + FLOOR,
    );
    const unsafe = new Set(soon.map(([key]) => key));
    const kept = (await this.catalog()).filter(({ expires_at }) => !expires_at);
    const keys = [...this.storage.objects.keys()].filter(
      (key) => key === 'config' || key.startsWith('keys/'),
    );
    expect(
      [...keys, ...kept.map(({ snapshot_id }) => keyOf('snapshots', snapshot_id))].filter((key) =>
        unsafe.has(key),
      ),
    ).toEqual([]);

    const safe = without(this.repository, unsafe);
    const audit = new TreeAudit(new BlobReader(safe, await takeInventory(safe, { indexedOnly: true })));
    for (const { tree } of kept) expect((await audit.totals(tree)).damaged).toBe(0);
  }

  async expectResticAccepts() {
    const env = { RESTIC_REPOSITORY: scratchFolder(), RESTIC_PASSWORD: this.password };
    this.storage.writeTo(env.RESTIC_REPOSITORY);
    const { code, stdout, stderr } = await runProgram(
      tool('restic'),
      ['--no-cache', 'check', '--read-data'],
      { env },
    );
    expect(code, stdout + stderr).toBe(0);
  }

  /** What a new repository of the listed snapshots takes. */
  async freshSize() {
    const fresh = await SimulatedDevice.add(this.db);
    for (const { tree } of await this.catalog()) {
      fresh.files.clear();
      for (const [name, content] of this.saved.get(tree)!) fresh.files.set(name, content);
      await fresh.backUp();
    }
    return fresh.storage.occupied;
  }
}
