import { closeAuditEntry, openAuditEntry } from '../access/audit.js';
import { openAuthority } from '../access/authority.js';
import type { Principal } from '../access/principal.js';
import { openListing } from '../capacity/listing.js';
import type { Context } from '../context.js';
import { newId } from '../database/ids.js';
import { openDatabase } from '../database/open.js';
import { writeSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { updatePlatformSettings } from '../fleet/platform-settings.js';
import { establishMasterKey, makeStateDir, readMarker, requireMasterKey } from '../keys/establish.js';
import type { Settings } from '../settings.js';
import { openGuardedStorage } from '../storage/open.js';
import type { Surroundings } from '../wiring.js';
import { findCopy } from './find-copy.js';
import { emptyDatabase, loadCopy, refuseIfInUse } from './load.js';
import { endOpenWork } from './open-work.js';
import { reconcileWithStorage } from './reconcile.js';
import { emptyReport, type Report } from './report.js';
import { lockReader } from './stored-locks.js';

const COMMAND: Principal = {
  id: 'recover',
  name: 'bkp-coordinator recover',
  role: 'admin',
  scope: {},
  expiresAt: null,
};

/**
 * Rebuilds an empty database from the storage and the master key. It changes no backup.
 * Until it has finished no coordinator starts on that database, and running it again starts over.
 */
export async function recover(
  settings: Settings,
  { clock, log, teardown }: Surroundings,
  before?: Date,
): Promise<Report> {
  const report = emptyReport();
  const guarded = await openGuardedStorage(settings.storageUrl, clock);
  // Our clock picks the copy, and sets the date that each repository is locked to next.
  await guarded.confirmClock();
  const { storage } = guarded;
  const fingerprint = await readMarker(storage);
  const where = `The storage at ${storage.location}`;
  const masterKey = await requireMasterKey(settings);
  if (fingerprint && fingerprint !== masterKey.fingerprint) throw errors.master_key_wrong(where);
  const copy = await findCopy(storage, masterKey, { now: clock.now(), before }, (problem) =>
    report.problems.push(problem),
  );
  // Without the marker, a copy that opens proves the key just as well.
  if (!fingerprint && !copy) throw errors.nothing_to_recover(storage.location);
  if (before && !copy) throw errors.no_copy_before(before);
  report.copied_at = copy?.time ?? null;

  await makeStateDir(settings.stateDir);
  const db = await openDatabase(settings, log, teardown);
  const context: Context = { db, clock, log, timing: settings.timing };
  await refuseIfInUse(context);
  await establishMasterKey(context, storage, settings);
  const run = newId();
  await writeSingleton(db, 'recovering', run);
  await emptyDatabase(context);
  log.info({ copied_at: report.copied_at }, 'Loading the database');
  await loadCopy(context, copy);
  await openAuthority(context, masterKey);
  if (!copy && settings.firstLockFloorDays !== undefined)
    await updatePlatformSettings(context, { lock_floor_days: settings.firstLockFloorDays });
  await writeSingleton(db, 'deletion_hold', {
    since: clock.now(),
    reason: 'The coordinator was recovered from storage.',
  });

  log.info('Reading every repository');
  const [listing, readLock] = await Promise.all([
    openListing(settings.storageUrl),
    lockReader(settings.storageUrl),
  ]);
  await reconcileWithStorage({ ...context, storage, listing, readLock, masterKey, report });
  report.restores_canceled = await endOpenWork(context);
  report.customers = await db.tenants.countDocuments();
  report.devices = await db.devices.countDocuments({ deleted: false });
  report.snapshots = await db.snapshots.countDocuments();

  await audit(context, report);
  const { deletedCount } = await db.singletons.deleteOne({ _id: 'recovering', value: run });
  if (deletedCount === 0) throw errors.recovery_overtaken();
  return report;
}

async function audit(
  context: Context,
  { copied_at, snapshots_added, snapshots_dropped }: Report,
): Promise<void> {
  const { _id } = await openAuditEntry(context, COMMAND, {
    address: 'local',
    action: 'recover',
    summary: 'Rebuild the database from storage',
    tenant_id: null,
    target: null,
    details: { copied_at: copied_at?.toISOString() ?? null, snapshots_added, snapshots_dropped },
  });
  await closeAuditEntry(context, _id, { status: 200 });
}
