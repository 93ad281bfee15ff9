import { z } from 'zod';
import { NEWEST_COMPLETE } from '../../../shared/retention/plan.js';
import { errors } from '../../errors.js';
import { RETENTION_SOURCES, retentionSchema } from '../../fleet/retention.js';
import { askForPrune } from '../../maintenance/record.js';
import { secureSnapshot } from '../../maintenance/secure.js';
import { lockStatusOf } from '../../maintenance/status.js';
import { inheritedRetentionOf, judgeSnapshots, retentionOf } from '../../maintenance/verdicts.js';
import type { Owner } from '../../repositories/managed.js';
import type { Services } from '../../services.js';
import { isoOrNull, route, timeField } from '../route.js';
import { ownerIn, snapshotIn } from './lookups.js';

const verdictView = z.object({
  id: z.string(),
  source: z.string(),
  time: timeField,
  complete: z.boolean(),
  keep: z.boolean(),
  reasons: z.array(z.string()).describe('Why it stays'),
  expires_at: timeField
    .nullable()
    .describe('Set once it is on its way out. Until then it can be restored, or kept again'),
});

const repositoryView = z.object({
  locked_until: timeField
    .nullable()
    .describe('Everything that a kept snapshot needs is locked until then, at least'),
  lock_behind: z.boolean().describe('True if that is less than the floor from now, which needs attention'),
  next_step_at: timeField.nullable().describe('When retention is next applied, and the locks extended'),
  last_deletion_at: timeField.nullable().describe('When the last of what is condemned now can be deleted'),
  purging: z.boolean(),
  maintained_at: timeField.nullable(),
  problem: z.string().nullable().describe('Why the last round of maintenance deleted nothing'),
});

async function viewOfRepository(services: Services, owner: Owner): Promise<z.infer<typeof repositoryView>> {
  const status = await lockStatusOf(services, owner.device_id);
  return {
    locked_until: isoOrNull(status?.lockedUntil),
    lock_behind: status?.isBehind ?? false,
    next_step_at: isoOrNull(status?.nextStepAt),
    last_deletion_at: isoOrNull(status?.lastDeletionAt),
    purging: status?.record.purging ?? false,
    maintained_at: isoOrNull(status?.record.maintained_at),
    problem: status?.record.problem ?? null,
  };
}

export const retentionRoutes = [
  route({
    method: 'POST',
    path: '/api/devices/:id/retention/preview',
    summary: "Show what a policy, by default the device's own, would remove, and why each snapshot stays",
    permission: 'status:read',
    reach: 'tenant',
    changesNothing: true,
    body: z
      .strictObject({ retention: retentionSchema.nullish().describe('Null: what the device would inherit') })
      .nullish(),
    result: z.object({
      retention: retentionSchema,
      retention_source: z.enum([...RETENTION_SOURCES, 'given']),
      snapshots: z.array(verdictView).describe('Newest first'),
    }),
    async handle(services, { scope, id, body }) {
      const owner = await ownerIn(services, scope, id);
      const { retention, source } = body?.retention
        ? { retention: body.retention, source: 'given' as const }
        : await (body?.retention === null ? inheritedRetentionOf : retentionOf)(services, owner);
      const snapshots = (await judgeSnapshots(services, owner.device_id, retention)).map(
        ({ snapshot, reasons }) => ({
          ...snapshot,
          time: snapshot.time.toISOString(),
          keep: reasons.length > 0,
          reasons,
          expires_at: isoOrNull(snapshot.expires_at),
        }),
      );
      return { retention, retention_source: source, snapshots };
    },
  }),
  route({
    method: 'PUT',
    path: '/api/devices/:id/snapshots/:snapshot/pin',
    summary: 'Keep a snapshot whatever the retention, also one that is expiring',
    permission: 'device:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    async handle(services, request) {
      const snapshot = await snapshotIn(services, request);
      await services.db.snapshots.updateOne(
        { _id: snapshot._id },
        { $set: { pinned: true }, $unset: { forgotten: true } },
      );
      await secureSnapshot(services, snapshot);
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/devices/:id/snapshots/:snapshot/pin',
    summary: 'Leave a snapshot to the retention again',
    permission: 'retention:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    async handle(services, request) {
      const { _id } = await snapshotIn(services, request);
      await services.db.snapshots.updateOne({ _id }, { $unset: { pinned: true } });
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/snapshots/:snapshot/forget',
    summary: 'Let one snapshot go when its lock ends, whatever the retention. Pinning it undoes this',
    permission: 'retention:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    async handle(services, request) {
      const snapshot = await snapshotIn(services, request);
      const verdicts = await judgeSnapshots(
        services,
        snapshot.device_id,
        (await retentionOf(services, snapshot)).retention,
      );
      const verdict = verdicts.find((each) => each.snapshot.id === snapshot.snapshot_id);
      const obstacle = verdict?.reasons.includes(NEWEST_COMPLETE)
        ? NEWEST_COMPLETE
        : verdict?.snapshot.keptFor?.[0];
      if (obstacle) throw errors.snapshot_must_stay(obstacle);
      await services.db.snapshots.updateOne({ _id: snapshot._id }, { $set: { forgotten: true } });
      await askForPrune(services, snapshot.device_id);
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/:id/repository',
    summary: "Show a device's lock, and how its maintenance stands",
    permission: 'status:read',
    reach: 'tenant',
    result: repositoryView,
    handle: async (services, { scope, id }) => viewOfRepository(services, await ownerIn(services, scope, id)),
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/prune',
    summary: 'Apply retention now, in place of at the next step. Space returns only as locks end',
    permission: 'retention:manage',
    reach: 'tenant',
    status: 202,
    result: repositoryView,
    async handle(services, { scope, id }) {
      const owner = await ownerIn(services, scope, id);
      await askForPrune(services, owner.device_id);
      return viewOfRepository(services, owner);
    },
  }),
];
