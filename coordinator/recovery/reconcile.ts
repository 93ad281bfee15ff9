import { messageOf } from '../../shared/coded-error.js';
import { CONFIG_KEY, listFiles, type Id } from '../../shared/repository/layout.js';
import { DOCUMENT_READS } from '../../shared/repository/documents.js';
import { openRepository } from '../../shared/repository/repository.js';
import { readSnapshot, type Snapshot } from '../../shared/repository/snapshots.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import { mapInGroup } from '../../shared/threads/task-group.js';
import type { Listing } from '../capacity/listing.js';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import { ID_PATTERN } from '../database/ids.js';
import type { MasterKey } from '../keys/master-key.js';
import { establishRecord, scheduleOf } from '../maintenance/record.js';
import { prefixOf, type Owner } from '../repositories/managed.js';
import { adoptDevice, adoptSnapshots } from './adopt.js';
import { isDamage } from './damage.js';
import type { Report } from './report.js';
import type { LockReader } from './stored-locks.js';

const REPOSITORIES_AT_ONCE = 16;
const IDS_AT_ONCE = 10_000;

export interface Survey extends Context {
  storage: Storage;
  listing: Listing;
  readLock: LockReader;
  masterKey: MasterKey;
  report: Report;
}

/** Brings the catalogue, and the repositories' records, into line with what storage holds. */
export async function reconcileWithStorage(survey: Survey): Promise<void> {
  const { db, listing } = survey;
  const idsIn = async (folder: string): Promise<string[]> =>
    (await listing.level(folder)).folders
      .map((inner) => inner.slice(folder.length, -1))
      .filter((name) => ID_PATTERN.test(name));

  const owners = new Map<string, Owner>();
  const add = ({ tenant_id, device_id }: Owner): unknown =>
    owners.set(prefixOf({ tenant_id, device_id }), { tenant_id, device_id });
  for await (const record of db.repositories.find()) add(record);
  await mapInGroup(await idsIn(''), REPOSITORIES_AT_ONCE, async (tenant_id) => {
    for (const device_id of await idsIn(`${tenant_id}/`)) add({ tenant_id, device_id });
  });
  await mapInGroup([...owners.values()], REPOSITORIES_AT_ONCE, (owner) => reconcile(survey, owner));
  await db.ledgers.deleteMany({});
  await db.snapshots.updateMany({ expires_at: { $exists: true } }, { $unset: { expires_at: true } });
}

async function reconcile(survey: Survey, owner: Owner): Promise<void> {
  const { db, report } = survey;
  const prefix = prefixOf(owner);
  const storage = withPrefix(survey.storage, prefix);
  const stored = await listFiles(storage, 'snapshots');
  const catalogued = new Set(await db.snapshots.distinct('snapshot_id', owner));
  for (const gone of batchesOf(
    [...catalogued].filter((id) => !stored.has(id)),
    IDS_AT_ONCE,
  )) {
    await db.snapshots.deleteMany({ ...owner, snapshot_id: { $in: gone } });
    report.snapshots_dropped += gone.length;
  }
  if (stored.size === 0 && (await isEmpty(storage))) {
    if (catalogued.size > 0) report.problems.push(`${prefix} is no longer in storage.`);
    return void (await db.repositories.deleteOne(owner));
  }

  const found = await readSnapshots(
    survey,
    prefix,
    [...stored.keys()].filter((id) => !catalogued.has(id)),
  );
  let device = await db.devices.findOne({ _id: owner.device_id });
  if (device && device.tenant_id !== owner.tenant_id) {
    return void report.problems.push(`${prefix} was left alone: that device is another customer's.`);
  }
  if (!device) {
    // The master key does not open it, so nothing says that it is this fleet's.
    if (!found) return;
    const adopted = await adoptDevice(survey, owner);
    device = adopted.device;
    if (adopted.isNewCustomer) report.unknown_customers.push(owner.tenant_id);
    report.unknown_devices.push({ id: device._id, hostname: found[0]?.hostname ?? null });
  }
  await adoptSnapshots(survey, device, found ?? []);
  report.snapshots_added += found?.length ?? 0;
  await resetRecord(survey, owner);
}

async function isEmpty(storage: Storage): Promise<boolean> {
  for await (const object of storage.list('')) if (object) return false;
  return true;
}

/** Undefined if the repository does not open. Damage is reported, and stops nothing else. */
async function readSnapshots(survey: Survey, prefix: string, ids: Id[]): Promise<Snapshot[] | undefined> {
  const reportDamage = (error: unknown): undefined => {
    if (!isDamage(error)) throw error;
    return void survey.report.problems.push(`${prefix}: ${messageOf(error)}`);
  };
  const password = survey.masterKey.repositoryPassword(prefix);
  const repository = await openRepository(withPrefix(survey.storage, prefix), password).catch(reportDamage);
  if (!repository) return undefined;
  const read = await mapInGroup(ids, DOCUMENT_READS, (id) =>
    readSnapshot(repository, id).catch(reportDamage),
  );
  return read.filter((snapshot) => snapshot !== undefined);
}

/** Nothing is condemned any longer, and the first round of maintenance locks every object anew. */
async function resetRecord(survey: Survey, owner: Owner): Promise<void> {
  const { db, clock, report } = survey;
  const now = clock.now();
  const { _id, locking_to, purging } = await establishRecord(survey, owner);
  if (purging) report.purges_stopped.push(_id);
  // Steps went on after the copy, perhaps under a higher floor. Each of them locked the config.
  const latestLock = Math.max(
    locking_to.getTime(),
    (await scheduleOf(survey, _id)).target(now).getTime(),
    (await survey.readLock(prefixOf(owner) + CONFIG_KEY))?.getTime() ?? 0,
  );
  await db.repositories.updateOne(
    { _id },
    {
      $set: { ledger_id: null, locking_to: new Date(latestLock), locked_until: now, due_at: now },
      $unset: { purging: true, prune_asked: true, claimed_until: true, claimed_by: true },
      $inc: { fence: 1, generation: 1 },
    },
  );
}
