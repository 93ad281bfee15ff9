import { z } from 'zod';
import type { Context } from '../../context.js';
import { getDevice, type Device } from '../../fleet/devices.js';
import { readPlatformSettings } from '../../fleet/platform-settings.js';
import { forgetRefusals, quotaInForce, usageOf } from '../../storage/device-quota.js';
import { route } from '../route.js';

const ownQuota = z.strictObject({
  quota_bytes: z.int().positive().nullable().describe('Its own. Null: the setting `device_quota_bytes`'),
  quota_objects: z.int().positive().nullable().describe('Its own. Null: the setting `device_quota_objects`'),
});

const quotaView = z.object({
  ...ownQuota.shape,
  effective_bytes: z.number().describe('In force'),
  effective_objects: z.number().describe('In force'),
  used_bytes: z.number().describe('What the newest sample found, and every pack signed since'),
  used_objects: z.number(),
});

async function describeQuota(context: Context, device: Device): Promise<z.infer<typeof quotaView>> {
  const quota = quotaInForce(device, await readPlatformSettings(context));
  const used = usageOf(await context.db.repositories.findOne({ _id: device._id }));
  return {
    quota_bytes: device.quota_bytes ?? null,
    quota_objects: device.quota_objects ?? null,
    effective_bytes: quota.bytes,
    effective_objects: quota.objects,
    used_bytes: used.bytes,
    used_objects: used.objects,
  };
}

export const deviceQuotaRoutes = [
  route({
    method: 'GET',
    path: '/api/devices/:id/quota',
    summary: 'How much a device may store, and how much it does',
    permission: 'status:read',
    reach: 'tenant',
    result: quotaView,
    handle: async (services, { scope, id }) => describeQuota(services, await getDevice(services, scope, id)),
  }),
  route({
    method: 'PATCH',
    path: '/api/devices/:id/quota',
    summary: 'Change how much a device may store',
    permission: 'tenant:manage',
    // It guards the other customers' space.
    reach: 'platform',
    body: ownQuota.partial(),
    result: quotaView,
    async handle(services, { scope, id, body }) {
      const { _id } = await getDevice(services, scope, id);
      await services.db.devices.updateOne({ _id }, { $set: body });
      await forgetRefusals(services, { _id });
      return describeQuota(services, await getDevice(services, scope, id));
    },
  }),
];
