import { IANAZone } from 'luxon';
import { z } from 'zod';
import { requirePlatform } from '../../access/principal.js';
import { mapPage } from '../../database/paging.js';
import { createTenant, getTenant, listTenants, updateTenant, type Tenant } from '../../fleet/tenants.js';
import { nameField, pageOf, pageQuery, route, timeField } from '../route.js';

const timezone = z
  .string()
  .max(100)
  .refine((zone) => IANAZone.isValidZone(zone), 'must be an IANA time zone, such as Europe/Paris')
  .nullable();

const tenantView = z.object({
  id: z.string(),
  name: z.string(),
  timezone: z.string().nullable(),
  created_at: timeField,
});

function viewOf({ _id, name, timezone, created_at }: Tenant): z.infer<typeof tenantView> {
  return { id: _id, name, timezone, created_at: created_at.toISOString() };
}

export const tenantRoutes = [
  route({
    method: 'GET',
    path: '/api/tenants',
    summary: 'List customers',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery,
    result: pageOf(tenantView),
    handle: async (services, { scope, query }) => mapPage(await listTenants(services, scope, query), viewOf),
  }),
  route({
    method: 'POST',
    path: '/api/tenants',
    summary: 'Add a customer',
    permission: 'tenant:manage',
    reach: 'platform',
    body: z.strictObject({ name: nameField, timezone: timezone.default(null) }),
    status: 201,
    result: tenantView,
    handle: async (services, { body }) => viewOf(await createTenant(services, body)),
  }),
  route({
    method: 'GET',
    path: '/api/tenants/:id',
    summary: 'Read a customer',
    permission: 'status:read',
    reach: 'tenant',
    result: tenantView,
    handle: async (services, { scope, id }) => viewOf(await getTenant(services, scope, id)),
  }),
  route({
    method: 'PATCH',
    path: '/api/tenants/:id',
    summary: 'Change a customer',
    permission: 'tenant:manage',
    reach: 'tenant',
    body: z.strictObject({ name: nameField, timezone }).partial(),
    result: tenantView,
    async handle(services, { principal, scope, id, body }) {
      const tenant = await getTenant(services, scope, id);
      // Names are unique across the platform, so trying one would tell whether it is another customer's.
      if ((body.name ?? tenant.name) !== tenant.name) requirePlatform(principal);
      return viewOf(await updateTenant(services, tenant, body));
    },
  }),
];
