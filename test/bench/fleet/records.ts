import { hash } from 'node:crypto';
import { DAY, HOUR, MINUTE } from '../../../shared/clock.js';
import { DEFAULT_POLICY } from '../../../shared/policy.js';
import { GIB, MIB } from '../../../shared/sizes.js';
import type { AuditEntry } from '../../../coordinator/access/audit.js';
import { newId } from '../../../coordinator/database/ids.js';
import type { Agent } from '../../../coordinator/fleet/agents.js';
import type { Device } from '../../../coordinator/fleet/devices.js';
import { newJob, type Job } from '../../../coordinator/jobs/job.js';
import { LockSchedule } from '../../../coordinator/maintenance/lock-schedule.js';
import type { RepositoryRecord } from '../../../coordinator/maintenance/record.js';
import type { SnapshotRecord } from '../../../coordinator/repositories/snapshots.js';

// The records that a working fleet leaves behind. `variety` is any whole number, and picks sizes and rare cases.

export const FAILURE = {
  source: 'home',
  code: 'path_missing',
  message: '/home is missing.',
  permanent: true,
};

/** As `newId` would have made it at that time. */
export function idAt(time: Date) {
  return Math.floor(time.getTime() / 1000).toString(16) + newId().slice(8);
}

export function finishedJob(
  device: Device,
  time: Date,
  fence: number,
  failed: boolean,
  variety: number,
): Job {
  const job = { ...newJob(device, 'backup', time), _id: idAt(time), due_at: time, started_at: time };
  const ended = {
    attempts: 1,
    fence,
    finished_at: time,
    sources: device.sources,
    warnings: [],
    left_out: [],
  };
  if (failed) return { ...job, ...ended, state: 'failed', failures: [FAILURE] };
  const added = (1 + ((variety * 7919) % 500)) * MIB;
  const folders = ['Documents', 'Pictures', 'Mail'].map((name) => ({
    path: `/home/${name}`,
    bytes: added / 4,
  }));
  const snapshot_id = hash('sha256', job._id);
  const commit = {
    source: 'home',
    snapshot_id,
    tree: snapshot_id,
    time,
    complete: true,
    figures: { files: 50_000, bytesTotal: 20 * GIB, bytesTransferred: 2 * added, bytesStored: added },
    growth: { versionBytes: 12 * GIB, packBytes: added, folders },
    previous_time: fence === 1 ? null : new Date(time.getTime() - DAY),
    stored: true,
  };
  return { ...job, ...ended, state: 'succeeded', failures: [], commits: [commit] };
}

export function snapshotsOf({
  _id,
  tenant_id,
  device_id,
  sources = [],
  commits = [],
}: Job): SnapshotRecord[] {
  return commits.map(({ snapshot_id, tree, time, complete, figures }) => ({
    ...{ _id: idAt(time), tenant_id, device_id, job_id: _id, source: sources[0] },
    ...{ snapshot_id, tree, time, complete, figures },
  }));
}

export function agentOf(device: Device, now: Date): Agent {
  const _id = newId();
  return {
    _id,
    tenant_id: device.tenant_id,
    device_id: device._id,
    certificates: [{ fingerprint: hash('sha256', _id), expires_at: new Date(now.getTime() + 300 * DAY) }],
    revoked: false,
    enrolled_at: device.created_at,
    link_id: null,
    last_heartbeat_at: device.last_success_at,
    hostname: device.name,
    version: '0.1.0',
    platform: 'linux-x64',
    policy: DEFAULT_POLICY,
    plugins: [],
    working_copies: [{ source: 'home', bytes: 20 * GIB }],
  };
}

/** Nothing is due for a week, since storage holds none of these repositories. */
export function repositoryOf({ _id, tenant_id }: Device, now: Date, variety: number): RepositoryRecord {
  const lockDate = new LockSchedule(_id, 14).target(now);
  const later = new Date(now.getTime() + 7 * DAY + (variety % 1440) * MINUTE);
  const at = new Date(now.getTime() - (1 + (variety % 23)) * HOUR);
  return {
    ...{
      _id,
      tenant_id,
      device_id: _id,
      fence: 3,
      generation: 1,
      ledger_id: null,
      unsound: [],
      held_sources: [],
    },
    ...{ locking_to: lockDate, locked_until: lockDate, due_at: later, verify_at: later },
    verification: {
      read_through_at: at,
      proven_at: at,
      drill: { at, passed: true, sources: 1, files: 20, bytes: MIB },
      pack_bytes: 14 * GIB,
      drill_bytes: 4 * MIB,
      ...(variety % 1000 === 999 && { damage: { since: at, snapshots: 1 } }),
    },
  };
}

export function auditEntryOf({ _id, tenant_id, name, created_at }: Device): AuditEntry {
  return {
    _id: idAt(created_at),
    time: created_at,
    actor: { id: 'admin', name: 'admin token', role: 'admin' },
    address: '127.0.0.1',
    action: 'POST /api/devices',
    summary: 'Add a device',
    tenant_id,
    target: _id,
    details_json: JSON.stringify({ body: { name } }),
    status: 201,
    error_code: null,
  };
}
