import type { Binary } from 'mongodb';
import type { Growth } from '../../shared/backup/growth.js';
import type { Figures } from '../../shared/repository/snapshots.js';
import type { Churn } from '../anomaly/churn.js';
import type { Suspicion } from '../anomaly/rule.js';
import { newId } from '../database/ids.js';
import type { Device } from '../fleet/devices.js';
import type { Source } from '../fleet/sources.js';
import type { Slot } from './fair-share.js';

export const JOB_KINDS = ['backup', 'restore'] as const;
export const JOB_STATES = ['pending', 'running', 'succeeded', 'failed', 'canceled'] as const;
export const OPEN_STATES = ['pending', 'running'] as const;

export interface Job {
  _id: string;
  tenant_id: string;
  /** The device that does the work. */
  device_id: string;
  kind: (typeof JOB_KINDS)[number];
  state: (typeof JOB_STATES)[number];
  queued_at: Date;
  /** A retry waits until then. */
  not_before: Date;
  /** The occurrence that the scheduler queued it for. */
  due_at?: Date;
  /** How many have started. */
  attempts: number;
  /** How many of them were cut by sleep, a broken link or a revocation, and so are no fault of the run. */
  interruptions?: number;
  /** Until then a pending backup is in the queue for a slot. */
  ready_until?: Date;
  /** A backup holds one from its admission to the end of the attempt. */
  slot?: Slot;
  /** The slot is taken back unless the attempt has started by then. */
  claim_by?: Date;
  /** A backup that has ended, and that its device's state does not show yet. */
  unrecorded?: true;
  /** The fencing number of the newest attempt. */
  fence: number;
  lease_expires_at?: Date;
  started_at?: Date;
  finished_at?: Date;
  progress?: Progress;
  /** Of the newest attempt that ended. */
  failures?: Failure[];
  warnings?: string[];
  left_out?: string[];
  /** What a backup has to save, fixed when it first starts. */
  sources?: Source[];
  /** Inside the job, so that one conditional update both checks the fence and records a commit. */
  commits?: Commit[];
  restore?: RestoreOrder;
  restored?: Restored;
}

export interface Progress {
  steps: number;
  source: string;
  phase: string;
  files_done: number;
  bytes_done: number;
  bytes_total: number;
}

export interface Failure {
  /** Empty where the whole job failed. */
  source: string;
  code: string;
  message: string;
  permanent: boolean;
}

export interface Commit {
  source: string;
  snapshot_id: string;
  tree: string;
  time: Date;
  complete: boolean;
  figures: Figures;
  growth: Growth;
  /** Absent for a source's first snapshot. */
  churn?: Churn;
  /** Recorded with the commit, so that whoever finishes it places the hold. */
  suspicion?: Suspicion;
  /** Of the snapshot that this one follows. Null for a source's first. */
  previous_time: Date | null;
  /** False until the index and the snapshot are in storage. */
  stored: boolean;
  /** The snapshot's bytes, kept until they are stored so that a redo writes the very same snapshot. */
  sealed?: Binary;
}

export interface RestoreOrder {
  from_device_id: string;
  snapshot_id: string;
  source: Source;
  include: string[];
  target: string | null;
  overwrite: boolean;
  /** Into the service that `source` names, and not to files. */
  live: boolean;
  in_place: boolean;
}

export interface Restored {
  to: string;
  files: number;
  bytes: number;
}

export function newJob(device: Pick<Device, '_id' | 'tenant_id'>, kind: Job['kind'], now: Date): Job {
  return {
    _id: newId(),
    tenant_id: device.tenant_id,
    device_id: device._id,
    kind,
    state: 'pending',
    queued_at: now,
    not_before: now,
    attempts: 0,
    fence: 0,
  };
}

/** To `$unset` whenever an attempt ends or a job is canceled. */
export const ATTEMPT_FIELDS = { progress: true, ready_until: true, slot: true, claim_by: true } as const;

export function describeFailure({ source, message }: Failure): string {
  return source ? `${source}: ${message}` : message;
}

export function storedCommits(job: Job): Commit[] {
  return job.commits?.filter(({ stored }) => stored) ?? [];
}

export function unsavedSources(job: Job): Source[] {
  const saved = new Set(storedCommits(job).map(({ source }) => source));
  return job.sources?.filter(({ name }) => !saved.has(name)) ?? [];
}
