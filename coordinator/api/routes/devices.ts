import { z } from 'zod';
import type { Context } from '../../context.js';
import { mapPage } from '../../database/paging.js';
import { errors } from '../../errors.js';
import { agentsOf, isOnline, workingCopyBytes, type Agent } from '../../fleet/agents.js';
import {
  createDevice,
  deleteDevice,
  getDevice,
  listDevices,
  updateDevice,
  type Device,
} from '../../fleet/devices.js';
import { sourceShape, sourcesSchema, sourceWarnings, unpackSource } from '../../fleet/sources.js';
import { acceptSources } from '../../sources/accept.js';
import { normalizeSchedule } from '../../scheduling/expression.js';
import { isoOrNull, nameField, pageOf, pageQuery, route, timeField } from '../route.js';

const deviceFields = z.strictObject({
  name: nameField,
  schedule: z.string().nullable(),
  sources: sourcesSchema,
});

const deviceView = z.object({
  id: z.string(),
  tenant: z.string(),
  name: z.string(),
  schedule: z.string().nullable(),
  next_due_at: timeField.nullable(),
  sources: z.array(sourceShape),
  source_warnings: z.array(z.object({ source: z.string(), message: z.string() })),
  agent_id: z.string().nullable(),
  online: z.boolean(),
  working_copy_bytes: z.number().nullable(),
  created_at: timeField,
});

type DeviceView = z.infer<typeof deviceView>;

function viewOf(device: Device, agent: Agent | undefined, now: Date): DeviceView {
  return {
    id: device._id,
    tenant: device.tenant_id,
    name: device.name,
    schedule: device.schedule,
    next_due_at: isoOrNull(device.next_due_at),
    sources: device.sources.map(unpackSource),
    source_warnings: sourceWarnings(device.sources, agent),
    agent_id: agent?._id ?? null,
    online: agent ? isOnline(agent, now) : false,
    working_copy_bytes: agent ? workingCopyBytes(agent) : null,
    created_at: device.created_at.toISOString(),
  };
}

async function describe(context: Context, device: Device): Promise<DeviceView> {
  return viewOf(device, (await agentsOf(context, [device])).get(device._id), context.clock.now());
}

export const deviceRoutes = [
  route({
    method: 'GET',
    path: '/api/devices',
    summary: 'List devices',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery,
    result: pageOf(deviceView),
    async handle(services, { scope, query }) {
      const page = await listDevices(services, scope, query);
      const agents = await agentsOf(services, page.items);
      return mapPage(page, (device) => viewOf(device, agents.get(device._id), services.clock.now()));
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices',
    summary: 'Add a device',
    permission: 'device:manage',
    reach: 'tenant',
    body: deviceFields.partial({ schedule: true, sources: true }),
    status: 201,
    result: deviceView,
    async handle(services, { scope, body: { name, schedule, sources = [] } }) {
      if (scope.tenant_id === undefined) throw errors.tenant_required();
      const accepted = await acceptSources(services, { tenant_id: scope.tenant_id }, sources);
      const fields = { name, sources: accepted, schedule: normalizeSchedule(schedule ?? '') };
      return describe(services, await createDevice(services, scope.tenant_id, fields));
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/:id',
    summary: 'Read a device',
    permission: 'status:read',
    reach: 'tenant',
    result: deviceView,
    handle: async (services, { scope, id }) => describe(services, await getDevice(services, scope, id)),
  }),
  route({
    method: 'PATCH',
    path: '/api/devices/:id',
    summary: 'Change a device',
    permission: 'device:manage',
    reach: 'tenant',
    body: deviceFields.partial(),
    result: deviceView,
    async handle(services, { scope, id, body }) {
      const device = await getDevice(services, scope, id);
      const schedule = body.schedule === undefined ? undefined : normalizeSchedule(body.schedule ?? '');
      const { sources, ...changes } = body;
      const owner = { tenant_id: device.tenant_id, device_id: id };
      const accepted = sources && { sources: await acceptSources(services, owner, sources, device.sources) };
      return describe(services, await updateDevice(services, device, { ...changes, ...accepted, schedule }));
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/devices/:id',
    summary: 'Remove a device from the fleet, keeping its backups',
    permission: 'device:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    async handle(services, { scope, id }) {
      await deleteDevice(services, await getDevice(services, scope, id));
      services.switchboard.wake(id);
    },
  }),
];
