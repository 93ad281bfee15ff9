import type { Collection, IndexDescription } from 'mongodb';
import { createSignInIndexes } from '../access/indexes.js';
import { errors } from '../errors.js';
import { createAlertIndexes } from './alert-indexes.js';
import type { Collections } from './collections.js';
import { createJobHistoryIndexes } from './job-history-indexes.js';
import { createListIndexes } from './list-indexes.js';
import { establishSingleton } from './singletons.js';

/**
 * The schema's version is the number of these that have run. Append only. Each must be safe to run twice,
 * since a coordinator can die in the middle of one, and two can start together.
 */
const MIGRATIONS: ((db: Collections) => Promise<unknown>)[] = [
  createFirstIndexes,
  createJobHistoryIndexes,
  createSignInIndexes,
  createListIndexes,
  createAlertIndexes,
  (db) => db.repositories.createIndexes([{ key: { 'quota_refusal.at': 1 }, sparse: true }]),
];

export const SCHEMA_VERSION = MIGRATIONS.length;

export async function migrate(db: Collections, upTo = SCHEMA_VERSION): Promise<void> {
  const found = await establishSingleton(db, 'schema_version', () => 0);
  if (found > SCHEMA_VERSION) throw errors.database_too_new(found, SCHEMA_VERSION);
  for (const [position, migration] of MIGRATIONS.slice(0, upTo).entries()) {
    if (position < found) continue;
    await migration(forIndexBuilds(db));
    await db.singletons.updateOne({ _id: 'schema_version' }, { $max: { value: position + 1 } });
  }
}

/** By default a build waits for every voting member, so one that is down would stop an upgrade. It may also take long. */
function forIndexBuilds(db: Collections): Collections {
  const options = { commitQuorum: 'majority', socketTimeoutMS: 0 };
  const collections = Object.entries(db).map(([name, collection]: [string, Collection]) => {
    const createIndexes = (indexes: IndexDescription[]): Promise<string[]> =>
      collection.createIndexes(indexes, options);
    return [name, Object.assign(Object.create(collection) as Collection, { createIndexes })];
  });
  return Object.fromEntries(collections) as Collections;
}

function createFirstIndexes(db: Collections): Promise<unknown> {
  return Promise.all([
    db.tokens.createIndexes([
      { key: { hash: 1 }, unique: true },
      { key: { ancestors: 1 } },
      { key: { tenant_id: 1, _id: 1 } },
    ]),
    db.audit.createIndexes([
      { key: { tenant_id: 1, _id: 1 } },
      { key: { target: 1, _id: 1 } },
      { key: { 'actor.id': 1, _id: 1 } },
      { key: { action: 1, _id: 1 } },
    ]),
    db.tenants.createIndexes([{ key: { name: 1 }, unique: true }]),
    db.devices.createIndexes([
      { key: { tenant_id: 1, name: 1 }, unique: true, partialFilterExpression: { deleted: false } },
      { key: { tenant_id: 1, _id: 1 } },
      { key: { next_due_at: 1 } },
      { key: { state_key: 1 } },
      { key: { tenant_id: 1, state_key: 1 } },
      { key: { name: 1, _id: 1 } },
      { key: { tenant_id: 1, name: 1, _id: 1 } },
      { key: { schedule: 1, deleted: 1 } },
      { key: { profile_id: 1, profile_revision: 1 } },
      { key: { default_tolerance_hours: 1 } },
      { key: { 'acknowledgement.until': 1 }, sparse: true },
    ]),
    db.profiles.createIndexes([
      { key: { name: 1, tenant_id: 1 }, unique: true, partialFilterExpression: { deleted: false } },
      { key: { tenant_id: 1, _id: 1 } },
    ]),
    db.enrollments.createIndexes([{ key: { expires_at: 1 }, expireAfterSeconds: 86_400 }]),
    db.agents.createIndexes([
      { key: { device_id: 1 }, unique: true, partialFilterExpression: { revoked: false } },
      { key: { revoked: 1, _id: 1 }, partialFilterExpression: { revoked: true } },
      { key: { 'certificates.fingerprint': 1 } },
      { key: { tenant_id: 1, _id: 1 } },
    ]),
    db.jobs.createIndexes([
      {
        name: 'one_pending_backup',
        key: { device_id: 1 },
        unique: true,
        partialFilterExpression: { kind: 'backup', state: 'pending' },
      },
      {
        name: 'one_running_of_a_kind',
        key: { device_id: 1, kind: 1 },
        unique: true,
        partialFilterExpression: { state: 'running' },
      },
      {
        name: 'one_job_per_occurrence',
        key: { device_id: 1, due_at: 1 },
        unique: true,
        partialFilterExpression: { due_at: { $exists: true } },
      },
      { name: 'one_job_per_platform_slot', key: { 'slot.platform': 1 }, unique: true, sparse: true },
      {
        name: 'one_job_per_tenant_slot',
        key: { tenant_id: 1, 'slot.tenant': 1 },
        unique: true,
        partialFilterExpression: { slot: { $exists: true } },
      },
      { key: { ready_until: 1 }, sparse: true },
      { key: { claim_by: 1 }, sparse: true },
      { key: { unrecorded: 1 }, sparse: true },
      { key: { state: 1, device_id: 1 } },
      { key: { device_id: 1, _id: 1 } },
      { key: { tenant_id: 1, _id: 1 } },
      { key: { 'commits.stored': 1 }, partialFilterExpression: { 'commits.stored': false } },
    ]),
    db.jobs.createIndexes([
      { key: { 'commits.time': 1 }, partialFilterExpression: { 'commits.stored': true } },
      { key: { tenant_id: 1, 'commits.time': 1 }, partialFilterExpression: { 'commits.stored': true } },
    ]),
    db.samples.createIndexes([{ key: { tenant_id: 1, sampled_at: 1, _id: 1 } }]),
    db.repositories.createIndexes([
      { key: { due_at: 1 } },
      { key: { claimed_until: 1 }, sparse: true },
      { key: { locked_until: 1 } },
      { key: { 'anomalies.source': 1 }, sparse: true },
      { key: { verify_at: 1 } },
      { key: { verify_asked: 1, verify_at: 1 }, partialFilterExpression: { verify_asked: true } },
      { key: { 'verify_claim.until': 1 }, sparse: true },
      { key: { 'verification.damage': 1 }, sparse: true },
    ]),
    db.tenants.createIndexes([{ key: { retired_at: 1 }, sparse: true }]),
    db.enrollments.createIndexes([{ key: { device_id: 1 } }]),
    db.ledgers.createIndexes([{ key: { device_id: 1, ledger_id: 1 } }]),
    db.snapshots.createIndexes([
      { key: { device_id: 1, snapshot_id: 1 }, unique: true },
      { key: { device_id: 1, 'source.name': 1, time: 1 } },
      { key: { device_id: 1, _id: 1 } },
    ]),
  ]);
}
