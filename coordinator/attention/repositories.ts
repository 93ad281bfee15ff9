import type { Filter } from 'mongodb';
import { DAY, HOUR } from '../../shared/clock.js';
import type { Scope } from '../access/principal.js';
import { ON_HOLD } from '../anomaly/holds.js';
import { viewOfHold } from '../api/routes/anomaly-view.js';
import { dayOf } from '../capacity/samples.js';
import { fromNow, type Context } from '../context.js';
import { counted } from '../counted.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import type { RepositoryRecord } from '../maintenance/record.js';
import type { Concern, ConcernKind, Severity } from './concern.js';

/** One thing that can be wrong with a repository. An index serves each, so a sound fleet costs nothing to check. */
export interface RepositoryCheck {
  kind: ConcernKind;
  severity: Severity;
  filter: Filter<RepositoryRecord>;
  describe(record: RepositoryRecord): Pick<Concern, 'message' | 'since' | 'extent'>;
}

/** Verification tries again every few minutes, and most of its failures pass. */
const VERIFICATION_PATIENCE = 6 * HOUR;

const NOT_PURGING = { purging: { $exists: false } };
const DESCRIBING = {
  tenant_id: 1,
  locked_until: 1,
  problem: 1,
  anomalies: 1,
  'verification.damage': 1,
  'verification.problem': 1,
  'verification.problem_since': 1,
};

const DAMAGE: RepositoryCheck = {
  kind: 'damage',
  severity: 'high',
  filter: { 'verification.damage': { $exists: true }, ...NOT_PURGING },
  describe({ verification }) {
    const { snapshots = 0, since = null } = verification?.damage ?? {};
    const loss =
      snapshots > 0 ? `with losses in ${counted(snapshots, 'snapshot')}` : 'though no file is lost';
    return {
      message: `Its backups are damaged, ${loss}. A new backup heals what the device still has.`,
      since,
      extent: snapshots > 0 ? 1 : 0,
    };
  },
};

const MAINTENANCE: RepositoryCheck = {
  kind: 'maintenance',
  severity: 'medium',
  filter: { problem: { $type: 'string' } },
  describe: ({ problem }) => ({ message: `Maintenance could not finish: ${problem}`, since: null }),
};

function stoppedVerification({ clock }: Context): RepositoryCheck {
  return {
    kind: 'verification',
    severity: 'medium',
    filter: {
      'verification.problem_since': { $lte: fromNow(clock, -VERIFICATION_PATIENCE) },
      ...NOT_PURGING,
    },
    describe: ({ verification }) => ({
      message: `Its backups cannot be verified: ${verification?.problem}`,
      since: verification?.problem_since ?? null,
    }),
  };
}

function anomalies(retired: string[]): RepositoryCheck {
  return {
    kind: 'anomaly',
    severity: 'high',
    filter: { ...ON_HOLD, _id: { $nin: retired } },
    describe: ({ anomalies: holds = [] }) => ({
      message: holds
        .map(viewOfHold)
        .map(
          (hold) => `${hold.explanation} The last good snapshot is ${hold.last_good_snapshot.slice(0, 8)}.`,
        )
        .join(' '),
      since: holds[0]?.time ?? null,
      extent: Math.max(...holds.map(({ time }) => time.getTime())),
    }),
  };
}

function laggingLocks({ clock }: Context, floorDays: number): RepositoryCheck {
  // A round that reprieves something counts no lock until it has set them all again, which is no lag.
  const beingRelocked = {
    locked_until: { $gt: fromNow(clock, -HOUR), $lte: clock.now() },
    claimed_until: { $gt: clock.now() },
    problem: null,
  };
  const catchingUp = { floor_raised_at: { $gt: fromNow(clock, -DAY) }, problem: null };
  return {
    kind: 'lock_behind',
    severity: 'high',
    filter: {
      locked_until: { $lt: fromNow(clock, floorDays * DAY) },
      $nor: [beingRelocked, catchingUp],
      ...NOT_PURGING,
    },
    describe: ({ locked_until }) => ({
      message:
        `Its backups are locked only until ${dayOf(locked_until)}, ` +
        `which is short of the floor of ${counted(floorDays, 'day')}.`,
      since: null,
    }),
  };
}

export async function repositoryChecks(context: Context, scope: Scope): Promise<RepositoryCheck[]> {
  const { db } = context;
  const [{ lock_floor_days: floorDays }, held] = await Promise.all([
    readPlatformSettings(context),
    db.repositories.distinct('_id', { ...scope, ...ON_HOLD }),
  ]);
  const retired = await db.devices.distinct('_id', { _id: { $in: held }, deleted: true });
  return [
    anomalies(retired),
    DAMAGE,
    ...(floorDays > 0 ? [laggingLocks(context, floorDays)] : []),
    MAINTENANCE,
    stoppedVerification(context),
  ];
}

/** Without a `limit`, all that fail the check. */
export async function* failing(
  { db }: Context,
  scope: Scope,
  check: RepositoryCheck,
  limit?: number,
): AsyncGenerator<Concern> {
  const { kind, severity, filter } = check;
  for await (const record of db.repositories.find(
    { ...scope, ...filter },
    { projection: DESCRIBING, limit },
  )) {
    const { _id: device_id, tenant_id } = record;
    yield { key: `${kind}:${device_id}`, kind, severity, tenant_id, device_id, ...check.describe(record) };
  }
}
