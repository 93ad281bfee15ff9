import { z } from 'zod';
import { absolutePath } from '../../../shared/absolute-path.js';
import { findPage } from '../../database/paging.js';
import { errors } from '../../errors.js';
import { getDevice, getDeviceOrRetired } from '../../fleet/devices.js';
import { JOB_KINDS, JOB_STATES, OPEN_STATES } from '../../jobs/job.js';
import { cancelJobs, getJob, queueBackup, queueRestore } from '../../jobs/queue.js';
import { RESTORES_IN_PLACE } from '../../jobs/restore-sources.js';
import { liveRestoreSource } from '../../sources/live-restore.js';
import { secureSnapshot } from '../../maintenance/secure.js';
import { resolveSnapshot, SNAPSHOT_REFERENCE } from '../../repositories/snapshots.js';
import { momentField, pageOf, pageQuery, route } from '../route.js';
import { describeJob, describeJobs, jobView } from './job-view.js';

const pattern = z.string().min(1).max(4096);

const restoreRequest = z
  .strictObject({
    snapshot: z.string().toLowerCase().regex(SNAPSHOT_REFERENCE, 'must be "latest" or the start of an id'),
    include: z.union([pattern, z.array(pattern).max(1000)]).nullish(),
    target: absolutePath.nullish(),
    to_device: z.string().nullish(),
    overwrite: z.boolean().default(false),
    in_place: z.boolean().default(false).describe('Put the files back where they were, if the policy allows'),
    live: z.boolean().default(false),
    config: z.record(z.string(), z.unknown()).optional(),
  })
  .refine(
    ({ live, include, target }) => !live || (!target && !include?.length),
    'a live restore takes no include or target',
  )
  .refine(
    ({ in_place, live, include, target }) => !in_place || (!live && !target && !include?.length),
    'a restore in place takes no include, target or live',
  )
  .refine(({ live, config }) => live || !config, 'config is for a live restore only');

export const jobRoutes = [
  route({
    method: 'POST',
    path: '/api/devices/:id/run',
    summary: 'Queue a backup, or give the one that is already pending',
    permission: 'job:run',
    reach: 'tenant',
    result: jobView,
    async handle(services, { scope, id }) {
      const job = await queueBackup(services, await getDevice(services, scope, id));
      services.switchboard.wake(id);
      return describeJob(services, job);
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/restore',
    summary: 'Restore a snapshot, to its device or to another of the same customer',
    permission: 'job:restore',
    reach: 'tenant',
    body: restoreRequest,
    status: 201,
    result: jobView,
    async handle(services, { scope, id, body }) {
      const from = await getDeviceOrRetired(services, scope, id);
      if (from.deleted && !body.to_device) throw errors.device_retired();
      const onto = await getDevice(services, { tenant_id: from.tenant_id }, body.to_device ?? id);
      const snapshot = await resolveSnapshot(services, from._id, body.snapshot);
      if (snapshot.damage?.whole) throw errors.snapshot_lost();
      const { snapshot_id, source } = snapshot;
      if (body.in_place && source.plugin !== RESTORES_IN_PLACE)
        throw errors.invalid_request(`in_place: is for the ${RESTORES_IN_PLACE} source only`);
      const job = await queueRestore(services, onto, {
        from_device_id: from._id,
        snapshot_id,
        source: body.live ? await liveRestoreSource(services, onto, source, body.config) : source,
        include: [body.include ?? []].flat(),
        target: body.target ?? null,
        overwrite: body.overwrite,
        live: body.live,
        in_place: body.in_place,
      });
      // The job is what keeps it, and a snapshot that is being deleted fails the job by itself.
      if (snapshot.expires_at) await secureSnapshot(services, snapshot);
      services.switchboard.wake(onto._id);
      return describeJob(services, job);
    },
  }),
  route({
    method: 'GET',
    path: '/api/jobs',
    summary: 'List jobs, newest first',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({
      device_id: z.string().optional(),
      kind: z.enum(JOB_KINDS).optional(),
      state: z
        .enum([...JOB_STATES, 'open'])
        .optional()
        .describe('`open` is pending or running'),
      since: momentField.optional().describe('With `device_id`: only those that ended then or later'),
      before: momentField.optional().describe('With `device_id`: only those that ended before then'),
    }),
    result: pageOf(jobView),
    async handle(services, { scope, query: { device_id, kind, state, since, before, ...page } }) {
      const ended = { ...(since && { $gte: new Date(since) }), ...(before && { $lt: new Date(before) }) };
      const isPeriod = (since ?? before) !== undefined;
      if (isPeriod && device_id === undefined)
        throw errors.invalid_request('since and before need device_id');
      const filter = {
        ...scope,
        ...(device_id !== undefined && { device_id }),
        ...(kind && { kind }),
        ...(state && { state: state === 'open' ? { $in: OPEN_STATES } : state }),
        ...(isPeriod && { finished_at: ended }),
      };
      const { items, next } = await findPage(services.db.jobs, filter, page, 'newest first');
      return { items: await describeJobs(services, items), next };
    },
  }),
  route({
    method: 'GET',
    path: '/api/jobs/:id',
    summary: 'Read a job',
    permission: 'status:read',
    reach: 'tenant',
    result: jobView,
    handle: async (services, { scope, id }) => describeJob(services, await getJob(services, scope, id)),
  }),
  route({
    method: 'POST',
    path: '/api/jobs/:id/cancel',
    summary: 'Cancel a pending or running job',
    permission: 'job:run',
    reach: 'tenant',
    result: jobView,
    async handle(services, { scope, id }) {
      await cancelJobs(services, { ...scope, _id: id });
      const job = await getJob(services, scope, id);
      if (job.state !== 'canceled') throw errors.job_finished(job.state);
      services.switchboard.wake(job.device_id);
      return describeJob(services, job);
    },
  }),
];
