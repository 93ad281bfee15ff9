import { errors as engineErrors } from '../../shared/errors.js';
import type { Figures } from '../../shared/repository/snapshots.js';
import type { Churn } from '../anomaly/churn.js';
import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import type { Source } from '../fleet/sources.js';
import type { Commit, Job } from '../jobs/job.js';
import type { SnapshotDamage } from '../verification/state.js';

export const SNAPSHOT_REFERENCE = /^(latest|[0-9a-f]{1,64})$/;

/** A snapshot that is durable in storage. */
export interface SnapshotRecord {
  _id: string;
  tenant_id: string;
  device_id: string;
  snapshot_id: string;
  /** Null if a recovery found it in storage. */
  job_id: string | null;
  /** As it was configured then, which is what a restore needs. */
  source: Source;
  tree: string;
  time: Date;
  complete: boolean;
  figures: Figures;
  /** What its run destroyed. Absent for a source's first snapshot. */
  churn?: Churn;
  /** It stays, whatever the retention. */
  pinned?: true;
  /** An admin has asked for it to go, whatever the retention. */
  forgotten?: true;
  /** Set once nothing keeps it. It can be restored, or kept again, until then. */
  expires_at?: Date;
  /** What verification found to be lost, until it is healed. */
  damage?: SnapshotDamage;
}

/** Safe to repeat. */
export async function catalogSnapshot(
  { db }: Context,
  job: Job,
  source: Source,
  commit: Commit,
): Promise<void> {
  const { tenant_id, device_id } = job;
  const { snapshot_id, tree, time, complete, figures, churn } = commit;
  const facts = {
    snapshot_id,
    job_id: job._id,
    source,
    tree,
    time,
    complete,
    figures,
    ...(churn && { churn }),
  };
  await unlessDuplicate(db.snapshots.insertOne({ _id: newId(), tenant_id, device_id, ...facts }));
}

/** The source's snapshot with the id `preferred` if there is one, else its newest. */
export async function parentSnapshot(
  { db }: Context,
  device_id: string,
  source: string,
  preferred?: string,
): Promise<SnapshotRecord | null> {
  const ofSource = { device_id, 'source.name': source };
  const named = preferred ? await db.snapshots.findOne({ ...ofSource, snapshot_id: preferred }) : null;
  return named ?? db.snapshots.findOne(ofSource, { sort: { time: -1 } });
}

/** `reference` matches SNAPSHOT_REFERENCE: `latest`, or the start of an id. */
export async function resolveSnapshot(
  { db }: Context,
  device_id: string,
  reference: string,
): Promise<SnapshotRecord> {
  // Every id that starts with the reference sorts before the reference and a "g".
  const startsWith = { device_id, snapshot_id: { $gte: reference, $lt: `${reference}g` } };
  const matches =
    reference === 'latest'
      ? db.snapshots.find({ device_id }, { sort: { time: -1 }, limit: 1 })
      : db.snapshots.find(startsWith, { limit: 2 });
  const [snapshot, another] = await matches.toArray();
  if (!snapshot) throw errors.not_found('snapshot');
  if (another) throw errors.invalid_request(engineErrors.snapshot_ambiguous(reference).message);
  return snapshot;
}
