import { z } from 'zod';
import { may, type Principal } from '../../access/principal.js';
import { findPage, mapPage } from '../../database/paging.js';
import { getDevice } from '../../fleet/devices.js';
import type { RepositoryRecord } from '../../maintenance/record.js';
import type { SnapshotRecord } from '../../repositories/snapshots.js';
import type { Services } from '../../services.js';
import { overviewOf } from '../../verification/overview.js';
import { askToVerify } from '../../verification/requests.js';
import type { Verification } from '../../verification/state.js';
import { asOfField, isoOrNull, pageOf, pageQuery, route, timeField } from '../route.js';

/** What every view of a device says of its proof. */
export const proofView = z.object({
  proven_restorable_at: timeField.nullable().describe('When a restore drill last passed. Null until one has'),
  read_through_at: timeField.nullable().describe('All that was stored by then has been read back since'),
  damage: z
    .object({ since: timeField, snapshots: z.int().describe('How many have lost something') })
    .nullable()
    .describe('Until it is healed'),
});

export function viewOfProof({ proven_at, read_through_at, damage }: Verification = {}): z.infer<
  typeof proofView
> {
  return {
    proven_restorable_at: isoOrNull(proven_at),
    read_through_at: isoOrNull(read_through_at),
    damage: damage ? { ...damage, since: damage.since.toISOString() } : null,
  };
}

const verificationView = proofView.extend({
  device_id: z.string(),
  asked: z.boolean().describe('True until a verify that was asked for is over'),
  reading: z
    .object({ started_at: timeField, bytes_left: z.number() })
    .nullable()
    .describe('The read of all data that is under way'),
  last_drill: z
    .object({ at: timeField, passed: z.boolean(), sources: z.int(), files: z.int(), bytes: z.number() })
    .nullable(),
  faults: z
    .array(
      z.object({
        key: z.string().describe('Within the repository'),
        message: z.string(),
        harmless: z.boolean().describe('It costs no snapshot anything any more'),
      }),
    )
    .describe('The first 100 objects that are not as they were stored'),
  problem: z.string().nullable().describe('Why the last try reached no verdict. This is not damage'),
});

export type VerificationView = z.infer<typeof verificationView>;

function viewOf(device_id: string, record: RepositoryRecord | null): VerificationView {
  const { pass, drill, faults = [], problem = null } = record?.verification ?? {};
  return {
    device_id,
    ...viewOfProof(record?.verification),
    asked: record?.verify_asked === true && !record.purging,
    reading: pass ? { started_at: pass.started_at.toISOString(), bytes_left: pass.bytes_left } : null,
    last_drill: drill ? { ...drill, at: drill.at.toISOString() } : null,
    faults,
    problem,
  };
}

async function describeVerification({ db }: Services, _id: string): Promise<VerificationView> {
  return viewOf(_id, await db.repositories.findOne({ _id }));
}

/** What every view of a snapshot says of its damage. */
export const snapshotDamageView = z.object({
  restorable: z.boolean().describe('False once it is known that it cannot be opened at all'),
  damage: z
    .object({
      files: z.int().describe('How many files and folders cannot be restored'),
      paths: z.array(z.string()).nullable().describe('The first 100 of them. Null without `files:read`'),
    })
    .nullable(),
});

export function viewOfSnapshotDamage(
  { damage, figures }: SnapshotRecord,
  principal: Principal,
): z.infer<typeof snapshotDamageView> {
  if (!damage) return { restorable: true, damage: null };
  const [files, paths] = damage.whole ? [figures.files, ['/']] : [damage.count, damage.paths];
  return { restorable: !damage.whole, damage: { files, paths: may(principal, 'files:read') ? paths : null } };
}

export const verificationRoutes = [
  route({
    method: 'GET',
    path: '/api/devices/:id/verification',
    summary: "Show when a device's backups were last read and drilled, and what is damaged",
    permission: 'status:read',
    reach: 'tenant',
    result: verificationView,
    handle: async (services, { scope, id }) =>
      describeVerification(services, (await getDevice(services, scope, id))._id),
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/verify',
    summary: "Read all of a device's backups and run a restore drill now, outside the budget",
    permission: 'job:run',
    reach: 'tenant',
    status: 202,
    result: verificationView,
    async handle(services, { scope, id }) {
      const { _id } = await getDevice(services, scope, id);
      await askToVerify(services, _id);
      return describeVerification(services, _id);
    },
  }),
  route({
    method: 'GET',
    path: '/api/verification/damaged',
    summary: 'List the devices whose backups are damaged',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery,
    result: pageOf(verificationView),
    async handle({ db }, { scope, query }) {
      const damaged = { ...scope, 'verification.damage': { $exists: true }, purging: { $exists: false } };
      return mapPage(await findPage(db.repositories, damaged, query), (record) => viewOf(record._id, record));
    },
  }),
  route({
    method: 'GET',
    path: '/api/verification',
    summary: 'Show whether the budget for verification keeps up with the fleet',
    permission: 'status:read',
    reach: 'platform',
    result: z.object({
      budget_bytes_per_day: z.number(),
      needed_bytes_per_day: z
        .number()
        .nullable()
        .describe('For a drill a day and a read of all data in 30 days, as measured on `repositories`'),
      keeps_up: z.boolean().nullable().describe('Null until there is something to tell it from'),
      repositories: z.int().describe('How many have been looked at'),
      as_of: asOfField,
      damaged: z.int().describe('Always as it is now'),
      overdue: z.int().describe('How many have waited more than a day for their turn'),
      oldest_read_through_at: timeField.nullable().describe('Among those that have been read through'),
    }),
    async handle(services) {
      const { budget, totals, neededPerDay, overdue, keepsUp, damaged, asOf } = await overviewOf(services);
      return {
        budget_bytes_per_day: budget,
        needed_bytes_per_day: neededPerDay ?? null,
        keeps_up: keepsUp ?? null,
        repositories: totals?.repositories ?? 0,
        damaged,
        as_of: asOf.toISOString(),
        overdue,
        oldest_read_through_at: isoOrNull(totals?.oldestReadThrough),
      };
    },
  }),
];
