import { z } from 'zod';
import { errors } from '../../errors.js';
import { countDevices, DEVICE_ORDERS, listDevices } from '../../fleet/device-lists.js';
import { getDevice } from '../../fleet/devices.js';
import { deviceFields } from '../../fleet/fields.js';
import { recordEndedRuns } from '../../fleet/last-run.js';
import { createDevice, updateDevice } from '../../fleet/save-devices.js';
import { STATES } from '../../fleet/state.js';
import { flagField, pageOf, pageQuery, route, searchField } from '../route.js';
import { countsView, describeDevice, describeDevices, deviceView } from './device-view.js';

export const deviceRoutes = [
  route({
    method: 'GET',
    path: '/api/devices',
    summary: 'List devices',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({
      cursor: z.string().max(2000).optional().describe('The `next` of the page before'),
      state: z.enum(STATES).optional(),
      acknowledged: flagField.optional().describe('Only those that are acknowledged, or only the others'),
      profile_id: z.string().optional(),
      name: z.string().optional().describe('Only devices of exactly this name'),
      search: searchField.optional(),
      sort: z
        .enum(DEVICE_ORDERS)
        .optional()
        .describe(
          '`state` is worst first. The default is `name` with `search=`, `state` with `state=`, else `created`',
        ),
    }),
    result: pageOf(deviceView),
    async handle(services, { scope, query }) {
      const { items, next } = await listDevices(services, scope, query);
      return { items: await describeDevices(services, items), next };
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/counts',
    summary: 'Count devices by state',
    permission: 'status:read',
    reach: 'tenant',
    result: countsView,
    handle: (services, { scope }) => countDevices(services, scope),
  }),
  route({
    method: 'POST',
    path: '/api/devices',
    summary: 'Add a device',
    permission: 'device:manage',
    reach: 'tenant',
    body: deviceFields.partial().extend({ name: deviceFields.shape.name }),
    status: 201,
    result: deviceView,
    async handle(services, { principal, scope, body }) {
      if (scope.tenant_id === undefined) throw errors.tenant_required();
      return describeDevice(services, await createDevice(services, principal, scope.tenant_id, body));
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/:id',
    summary: 'Read a device',
    permission: 'status:read',
    reach: 'tenant',
    result: deviceView,
    async handle(services, { scope, id }) {
      await recordEndedRuns(services);
      return describeDevice(services, await getDevice(services, scope, id));
    },
  }),
  route({
    method: 'PATCH',
    path: '/api/devices/:id',
    summary: 'Change a device',
    permission: 'device:manage',
    reach: 'tenant',
    body: deviceFields.partial(),
    result: deviceView,
    async handle(services, { principal, scope, id, body }) {
      await recordEndedRuns(services);
      const device = await getDevice(services, scope, id);
      return describeDevice(services, await updateDevice(services, principal, device, body));
    },
  }),
];
