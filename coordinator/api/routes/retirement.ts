import { z } from 'zod';
import { findPage } from '../../database/paging.js';
import { errors } from '../../errors.js';
import { getDevice, getDeviceOrRetired } from '../../fleet/devices.js';
import { reinstateDevice, retireDevices, retireTenant } from '../../fleet/lifecycle.js';
import { getTenant } from '../../fleet/tenants.js';
import { cancelPurge, orderPurge } from '../../maintenance/purge-orders.js';
import { isoOrNull, pageOf, pageQuery, route, timeField } from '../route.js';
import { describeDevice, deviceView } from './device-view.js';
import { namesOf } from './names.js';

const confirmation = z.strictObject({ confirm: z.string().describe('Its name, to show that this is meant') });

const purgeView = z.object({
  last_byte_at: timeField
    .nullable()
    .describe('When the last of its data will be deleted. Null if none is stored'),
});

const retiredView = z.object({
  id: z.string(),
  tenant: z.string(),
  tenant_name: z.string(),
  name: z.string(),
  retired_at: timeField.nullable(),
  last_success_at: timeField.nullable(),
  purged: z.boolean().describe('A purge was ordered. `GET /api/devices/:id/repository` says when it ends'),
});

export const retirementRoutes = [
  route({
    method: 'DELETE',
    path: '/api/devices/:id',
    summary: 'Retire a device: stop its jobs and revoke its agent, keeping its backups restorable',
    permission: 'device:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    async handle(services, { scope, id }) {
      await retireDevices(services, { _id: (await getDevice(services, scope, id))._id });
      services.switchboard.wake(id);
    },
  }),
  route({
    method: 'GET',
    path: '/api/devices/retired',
    summary: 'List retired devices',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({ device_id: z.string().optional().describe('Only this one') }),
    result: pageOf(retiredView),
    async handle(services, { scope, query }) {
      const { db } = services;
      const only = query.device_id === undefined ? {} : { $and: [{ _id: query.device_id }] };
      const { items, next } = await findPage(db.devices, { ...scope, ...only, deleted: true }, query);
      const names = await namesOf(
        services,
        items.map(({ _id, tenant_id }) => ({ tenant_id, device_id: _id })),
      );
      const purged = await db.repositories.distinct('_id', {
        _id: { $in: items.map(({ _id }) => _id) },
        purging: true,
      });
      const views = items.map(({ _id: id, tenant_id: tenant, name, deleted_at, last_success_at }) => ({
        id,
        tenant,
        tenant_name: names({ tenant_id: tenant, device_id: id }).tenant_name,
        name,
        retired_at: isoOrNull(deleted_at),
        last_success_at: isoOrNull(last_success_at),
        purged: purged.includes(id),
      }));
      return { items: views, next };
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/reinstate',
    summary: 'Put a retired device back, with its backups held until it is released',
    permission: 'device:manage',
    reach: 'tenant',
    result: deviceView,
    async handle(services, { scope, id }) {
      await reinstateDevice(services, await getDeviceOrRetired(services, scope, id));
      return describeDevice(services, await getDevice(services, scope, id));
    },
  }),
  route({
    method: 'POST',
    path: '/api/devices/:id/purge',
    summary: "Delete all of a retired device's backups, pinned ones too, as their locks end",
    permission: 'retention:manage',
    reach: 'tenant',
    body: confirmation,
    result: purgeView,
    async handle(services, { scope, id, body }) {
      const device = await getDeviceOrRetired(services, scope, id);
      if (!device.deleted) throw errors.not_retired('device');
      if (body.confirm !== device.name) throw errors.invalid_request('confirm: must be the device’s name');
      return { last_byte_at: isoOrNull(await orderPurge(services, [device._id])) };
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/devices/:id/purge',
    summary: 'Call off a purge that has not begun to delete what was kept',
    permission: 'retention:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    async handle(services, { scope, id }) {
      await cancelPurge(services, (await getDeviceOrRetired(services, scope, id))._id);
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/tenants/:id',
    summary: 'Retire a customer and all its devices, keeping their backups restorable',
    permission: 'tenant:manage',
    reach: 'platform',
    status: 204,
    result: z.void(),
    async handle(services, { scope, id }) {
      await retireTenant(services, await getTenant(services, scope, id));
    },
  }),
  route({
    method: 'POST',
    path: '/api/tenants/:id/reinstate',
    summary: 'Let a retired customer have devices again. Its retired ones are reinstated one by one',
    permission: 'tenant:manage',
    reach: 'platform',
    status: 204,
    result: z.void(),
    async handle(services, { scope, id }) {
      const { _id } = await getTenant(services, scope, id);
      await services.db.tenants.updateOne({ _id }, { $unset: { retired_at: true } });
    },
  }),
  route({
    method: 'POST',
    path: '/api/tenants/:id/purge',
    summary: "Delete all of a retired customer's backups as their locks end",
    permission: 'retention:manage',
    reach: 'platform',
    body: confirmation,
    result: purgeView,
    async handle(services, { scope, id, body }) {
      const tenant = await getTenant(services, scope, id);
      if (!tenant.retired_at) throw errors.not_retired('customer');
      if (body.confirm !== tenant.name) throw errors.invalid_request('confirm: must be the customer’s name');
      const retired = await services.db.devices.distinct('_id', { tenant_id: tenant._id, deleted: true });
      return { last_byte_at: isoOrNull(await orderPurge(services, retired)) };
    },
  }),
];
