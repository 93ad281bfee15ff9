import { z } from 'zod';
import { getDevice } from '../../fleet/devices.js';
import { releaseDevice, replaceDevice } from '../../fleet/lifecycle.js';
import { restoreSources } from '../../jobs/restore-sources.js';
import { route } from '../route.js';
import { describeDevice, deviceView } from './device-view.js';
import { enrollmentView, issueEnrollments } from './enrollments.js';
import { describeJobs, jobView } from './job-view.js';

export const replacementRoutes = [
  route({
    method: 'POST',
    path: '/api/devices/:id/replace',
    summary: "Revoke a device's agent, hold its backups, and make a token for its new hardware",
    permission: 'device:manage',
    reach: 'tenant',
    status: 201,
    result: enrollmentView,
    async handle(services, { scope, id }) {
      const device = await getDevice(services, scope, id);
      await replaceDevice(services, device);
      services.switchboard.wake(id);
      return (await issueEnrollments(services, [{ id, tenant: device.tenant_id, name: device.name }]))[0]!;
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/restore-sources',
    summary: "Restore each source's newest complete snapshot: files in place, the rest to the restore folder",
    permission: 'job:restore',
    reach: 'tenant',
    body: z
      .strictObject({
        before: z.iso
          .datetime({ offset: true })
          .optional()
          .describe('Take no snapshot that is newer than this'),
        overwrite: z.boolean().optional().describe('Replace files that differ'),
      })
      .nullish(),
    status: 201,
    result: z.object({
      jobs: z.array(jobView),
      skipped: z.array(z.string()).describe('Sources that have no such snapshot'),
    }),
    async handle(services, { scope, id, body }) {
      const how = {
        before: body?.before ? new Date(body.before) : undefined,
        overwrite: body?.overwrite ?? false,
      };
      const { jobs, skipped } = await restoreSources(services, await getDevice(services, scope, id), how);
      services.switchboard.wake(id);
      return { jobs: await describeJobs(services, jobs), skipped };
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/release',
    summary: "Let a replaced or reinstated device's backups start again",
    permission: 'device:manage',
    reach: 'tenant',
    result: deviceView,
    async handle(services, { scope, id }) {
      await releaseDevice(services, await getDevice(services, scope, id));
      return describeDevice(services, await getDevice(services, scope, id));
    },
  }),
];
