import { mkdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { Collection, OptionalUnlessRequiredId } from 'mongodb';
import { pino } from 'pino';
import { DAY, HOUR, MINUTE, systemClock } from '../../../shared/clock.js';
import { GIB, MIB } from '../../../shared/sizes.js';
import { openStorage } from '../../../shared/storage/open.js';
import { verdictOn } from '../../../coordinator/alerts/device-problem.js';
import { reviewDevices } from '../../../coordinator/alerts/device-review.js';
import { batchesOf } from '../../../coordinator/database/batches.js';
import { collectionsOf, type Collections } from '../../../coordinator/database/collections.js';
import { newId } from '../../../coordinator/database/ids.js';
import { migrate } from '../../../coordinator/database/migrations.js';
import { connectDatabase, locateDatabase } from '../../../coordinator/database/open.js';
import { blankDevice } from '../../../coordinator/fleet/device-editor.js';
import type { Device } from '../../../coordinator/fleet/devices.js';
import { FIRST_SETTINGS } from '../../../coordinator/fleet/platform-settings.js';
import { EMPTY_PLAN, type Profile } from '../../../coordinator/fleet/profiles.js';
import { settle } from '../../../coordinator/fleet/settle.js';
import { blankTenant, type Tenant } from '../../../coordinator/fleet/tenants.js';
import { establishMasterKey } from '../../../coordinator/keys/establish.js';
import { FIRST_STATE } from '../../../coordinator/recovery/pace.js';
import { readSettings } from '../../../coordinator/settings.js';
import { Teardown } from '../../../coordinator/teardown.js';
import { tool } from '../../harness/programs.js';
import { agentOf, auditEntryOf, FAILURE, finishedJob, idAt, repositoryOf, snapshotsOf } from './records.js';

// npx tsx test/bench/fleet/seed.ts FOLDER [--devices N --runs N], then BKP_STATE_DIR=FOLDER bkp-coordinator serve

const CUSTOMERS = 100;
const SAMPLED_DAYS = 90;
const BATCH = 5000;
/** The first device of the first customer has this many snapshots. */
const LONG_HISTORY = 5000;
const SOURCES = [{ name: 'home', plugin: 'files', config_json: '{"paths":["/home"]}', needs: [] }];

export interface FleetSize {
  devices: number;
  /** Daily backups in each device's history. */
  runs: number;
}

/** Makes a coordinator's state folder that holds a fleet. Storage holds none of its backups. */
export async function seedStateFolder(stateDir: string, size: FleetSize) {
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  const settings = readSettings({ BKP_STATE_DIR: stateDir, BKP_MONGOD: tool('mongod') });
  const log = pino({ level: 'silent' });
  const teardown = new Teardown(log);
  try {
    const database = await connectDatabase(await locateDatabase(settings, log, teardown));
    teardown.add(() => database.client.close());
    const db = collectionsOf(database);
    const context = { db, log, clock: systemClock, timing: settings.timing };
    await establishMasterKey(context, await openStorage(settings.storageUrl), settings);
    await seedFleet(db, size, new Date());
    // Indexes are built faster afterwards.
    await migrate(db);
    await reviewDevices(context);
  } finally {
    await teardown.run();
  }
}

/**
 * A hundred customers, of which the first has a fifth of the devices. Half of the devices follow a profile.
 * 3% are failing, 2% have never been backed up, 5% are stale, and 1% are retired.
 */
export async function seedFleet(db: Collections, { devices: count, runs }: FleetSize, now: Date) {
  const daysAgo = (days: number) => new Date(now.getTime() - Math.round(days * DAY));
  const tenants = numbered(CUSTOMERS, (n) => blankTenant(`Customer ${n + 1}`, daysAgo(400)));
  const profiles = tenants.map((tenant, n) => profileOf(tenant, dailyAt(n * 13)));
  const devices = numbered(count, (n) => {
    const customer = n % 5 === 0 ? 0 : 1 + (Math.floor(n / 5) % (CUSTOMERS - 1));
    return deviceOf(n, profiles[customer], daysAgo(365 - (300 * n) / count), runs, now);
  });
  const enrolled = devices.filter(({ last_run }) => last_run !== null);

  await insert(db.tenants, tenants, (tenant) => tenant);
  await insert(db.profiles, profiles, (profile) => profile);
  await insert(db.devices, devices, (device) => withReview(device, now));
  await insert(db.audit, devices, auditEntryOf);
  await insert(db.agents, enrolled, (device) => ({ ...agentOf(device, now), revoked: device.deleted }));
  await insert(db.repositories, enrolled, (device, n) => repositoryOf(device, now, n));
  const history = [
    ...numbered(LONG_HISTORY - runs, (n) => ({ device: devices[0], ago: LONG_HISTORY - 1 - n })),
    ...numbered(runs, (n) => enrolled.map((device) => ({ device, ago: runs - 1 - n }))).flat(),
  ];
  for (const batch of batchesOf(history, BATCH)) {
    const jobs = batch.map(({ device, ago }, n) => {
      const { finished_at, fence, failure } = device.last_run!;
      const time = new Date(finished_at.getTime() - ago * (device === devices[0] ? HOUR : DAY));
      return finishedJob(device, time, fence - ago, ago === 0 && failure !== null, n);
    });
    await Promise.all([
      insert(db.jobs, jobs, (job) => job),
      insert(db.snapshots, jobs.flatMap(snapshotsOf), (one) => one),
    ]);
  }

  const days = numbered(SAMPLED_DAYS, (day) => day);
  const readings = days.flatMap((day) =>
    [null, ...tenants.map(({ _id }) => _id)].map((tenant_id) => ({ day, tenant_id })),
  );
  await insert(db.samples, readings, ({ day, tenant_id }) => {
    const objects = (tenant_id === null ? count : count / CUSTOMERS) * (800 + day);
    return {
      _id: newId(),
      tenant_id,
      sampled_at: daysAgo(SAMPLED_DAYS - 1 - day),
      objects,
      bytes: (objects * GIB) / 64,
    };
  });
  const never = new Date(0);
  const idle = {
    requested: 0,
    served: 0,
    holder: null,
    failure: null,
    lease_expires_at: never,
    retry_at: never,
  };
  await db.samplings.replaceOne({ _id: 'platform' }, { ...idle, sampled_at: now }, { upsert: true });
  // The day's copies of the database have been made.
  const copied = { ...FIRST_STATE, copied_at: now, paid_until: daysAgo(-2) };
  await db.self_backup.replaceOne({ _id: FIRST_STATE._id }, copied, { upsert: true });
}

function profileOf({ _id: tenant_id, created_at }: Tenant, schedule: string): Profile {
  const plan = { ...EMPTY_PLAN, schedule, sources: SOURCES };
  return { _id: newId(), tenant_id, name: 'Laptops', ...plan, revision: 1, deleted: false, created_at };
}

function deviceOf(n: number, profile: Profile, created: Date, runs: number, now: Date): Device {
  // A prime, so that every customer gets its share of each kind.
  const lot = n % 101;
  const [failing, fresh, stale, retired] = [
    lot >= 98,
    lot === 96 || lot === 97,
    lot > 90 && lot < 96,
    lot === 90,
  ];
  const finished_at = new Date(now.getTime() - (stale ? 3 * DAY : 0) - ((n * 37) % 1440) * MINUTE);
  const failure = failing ? { reason: 'error' as const, message: FAILURE.message } : null;
  const fence = n === 0 ? LONG_HISTORY : runs;
  const blank: Device = {
    ...blankDevice(profile.tenant_id!, `device-${String((n * 7919) % 1_000_003).padStart(7, '0')}`, created),
    _id: idAt(created),
    own: n % 2 === 0 ? {} : { schedule: dailyAt(15 * n), sources: SOURCES },
    ...(!fresh && {
      fence,
      volumes: { bytesPerRun: (1 + (n % 500)) * MIB, versionBytes: 12 * GIB, runsAveraged: runs - 1 },
      last_run: { job_id: idAt(finished_at), fence, finished_at, failure },
      last_success_at: new Date(finished_at.getTime() - (failing ? DAY : 0)),
    }),
    ...(lot === 100 && {
      acknowledgement: { until: new Date(now.getTime() + 7 * DAY), note: null, by: 'admin' },
    }),
  };
  const device = settle(blank, n % 2 === 0 && !retired ? profile : null, FIRST_SETTINGS, now);
  return retired
    ? { ...device, deleted: true, deleted_at: finished_at, state_key: null, next_due_at: null }
    : device;
}

/** Only those with a problem are left for the review, which opens their alerts. */
function withReview(device: Device, now: Date): Device {
  const { problem, dueAt } = verdictOn(device, FIRST_SETTINGS, now);
  return problem ? device : { ...device, review_at: dueAt };
}

function dailyAt(minute: number) {
  return `${minute % 60} ${Math.floor(minute / 60) % 24} * * *`;
}

function numbered<Item>(length: number, make: (n: number) => Item) {
  return Array.from({ length }, (_, n) => make(n));
}

/** Each batch is made while the one before is written. */
async function insert<From, Stored extends { _id: string }>(
  collection: Collection<Stored>,
  items: From[],
  make: (item: From, n: number) => Stored,
) {
  let writing: Promise<unknown> | undefined;
  for (const batch of batchesOf(items, BATCH)) {
    const documents = batch.map(make) as OptionalUnlessRequiredId<Stored>[];
    await writing;
    writing = collection.insertMany(documents, { ordered: false, writeConcern: { w: 1 } });
  }
  await writing;
}

if (process.argv[1] === import.meta.filename) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { devices: { type: 'string', default: '100000' }, runs: { type: 'string', default: '3' } },
  });
  if (positionals.length !== 1) throw new Error('Give one new folder, for the state of a coordinator.');
  await seedStateFolder(positionals[0], { devices: Number(values.devices), runs: Number(values.runs) });
}
