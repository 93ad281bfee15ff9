import { z } from 'zod';
import type { Principal } from '../../access/principal.js';
import { findPage, mapPage } from '../../database/paging.js';
import { getDeviceOrRetired } from '../../fleet/devices.js';
import type { SnapshotRecord } from '../../repositories/snapshots.js';
import { isoOrNull, momentField, pageOf, pageQuery, route, timeField } from '../route.js';
import { snapshotIn } from './lookups.js';
import { snapshotDamageView, viewOfSnapshotDamage } from './verification.js';

const snapshotView = z.object({
  id: z.string(),
  source: z.string(),
  plugin: z.string().describe('That made it'),
  paths: z.array(z.string()).describe("Its source's `paths` at the time. Empty for a source without any"),
  time: timeField,
  complete: z.boolean(),
  pinned: z.boolean(),
  expires_at: timeField
    .nullable()
    .describe('Set once nothing keeps it. Until then it can be restored, or pinned'),
  ...snapshotDamageView.shape,
  job_id: z.string().nullable().describe('Null if a recovery found it in storage'),
  files: z.number(),
  bytes_total: z.number(),
  bytes_transferred: z.number(),
  bytes_stored: z.number(),
});

const withPaths = z.object({ paths: z.array(z.string()) });

function viewOf(snapshot: SnapshotRecord, principal: Principal): z.infer<typeof snapshotView> {
  const { complete, job_id, figures } = snapshot;
  return {
    id: snapshot.snapshot_id,
    source: snapshot.source.name,
    plugin: snapshot.source.plugin,
    paths: withPaths.safeParse(JSON.parse(snapshot.source.config_json)).data?.paths ?? [],
    time: snapshot.time.toISOString(),
    complete,
    pinned: snapshot.pinned ?? false,
    expires_at: isoOrNull(snapshot.expires_at),
    ...viewOfSnapshotDamage(snapshot, principal),
    job_id,
    files: figures.files,
    bytes_total: figures.bytesTotal,
    bytes_transferred: figures.bytesTransferred,
    bytes_stored: figures.bytesStored,
  };
}

export const snapshotRoutes = [
  route({
    method: 'GET',
    path: '/api/devices/:id/snapshots',
    summary: "List a device's snapshots, by default oldest first",
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({
      order: z.enum(['oldest', 'newest']).default('oldest').describe('Which come first'),
      source: z.string().optional(),
      before: momentField.optional().describe('Only those made before then'),
    }),
    result: pageOf(snapshotView),
    async handle(services, { principal, scope, id, query }) {
      const device = await getDeviceOrRetired(services, scope, id);
      const filter = {
        device_id: device._id,
        ...(query.source !== undefined && { 'source.name': query.source }),
        ...(query.before && { time: { $lt: new Date(query.before) } }),
      };
      const page = await findPage(services.db.snapshots, filter, query, `${query.order} first`);
      return mapPage(page, (snapshot) => viewOf(snapshot, principal));
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/:id/snapshots/:snapshot',
    summary: 'Read a snapshot',
    permission: 'status:read',
    reach: 'tenant',
    result: snapshotView,
    handle: async (services, request) => viewOf(await snapshotIn(services, request), request.principal),
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/recovery',
    summary: "Disclose a repository's location and password, as stock restic takes them",
    permission: 'key:disclose',
    reach: 'tenant',
    result: z.object({ repository: z.string(), password: z.string() }),
    async handle(services, { scope, id }) {
      const { _id: device_id, tenant_id } = await getDeviceOrRetired(services, scope, id);
      return services.repositories.credentials({ tenant_id, device_id });
    },
  }),
];
