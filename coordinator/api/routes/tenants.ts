import { z } from 'zod';
import { requirePlatform } from '../../access/principal.js';
import type { Context } from '../../context.js';
import { mapPage } from '../../database/paging.js';
import { concurrencyField, timezoneField } from '../../fleet/fields.js';
import { readPlatformSettings, type PlatformSettings } from '../../fleet/platform-settings.js';
import {
  effectiveRetention,
  guardRetention,
  RETENTION_SOURCES,
  retentionSchema,
} from '../../fleet/retention.js';
import { overviewOfTenants } from '../../fleet/tenant-overview.js';
import {
  createTenant,
  getTenant,
  listTenants,
  TENANT_ORDERS,
  updateTenant,
  type Tenant,
} from '../../fleet/tenants.js';
import { isoOrNull, nameField, pageOf, pageQuery, route, searchField, timeField } from '../route.js';
import { countsView } from './device-view.js';

const tenantFields = z.strictObject({
  name: nameField,
  timezone: timezoneField.nullable().describe('Changes what is displayed, and never when a backup runs'),
  retention: retentionSchema.nullable().describe("Null: the platform's"),
  max_concurrent_runs: concurrencyField
    .nullable()
    .describe("How many of its backups may run at once. Null: only the platform's limit holds"),
  storage_quota_bytes: z
    .int()
    .positive()
    .nullable()
    .describe('Its backups fail once they occupy this much. Null: no limit'),
});

const tenantView = z.object({
  id: z.string(),
  ...tenantFields.shape,
  effective_retention: retentionSchema.describe(
    'In force for devices with none from themselves or a profile',
  ),
  retention_source: z.enum(RETENTION_SOURCES).describe('Whose policy that is'),
  created_at: timeField,
  retired_at: timeField.nullable(),
});

const overviewView = tenantView.extend({
  devices: countsView.omit({ acknowledged: true }).describe('How many are in each state'),
  bytes: z.number().nullable().describe('Occupied in storage. Null before its first sample'),
  sampled_at: timeField.nullable(),
});

const listQuery = pageQuery.extend({
  search: searchField.optional(),
  sort: z.enum(TENANT_ORDERS).default('created'),
});

type TenantView = z.infer<typeof tenantView>;

function viewOf(tenant: Tenant, settings: PlatformSettings): TenantView {
  const { retention, source } = effectiveRetention(null, tenant, settings);
  return {
    ...tenant,
    id: tenant._id,
    effective_retention: retention,
    retention_source: source,
    created_at: tenant.created_at.toISOString(),
    retired_at: isoOrNull(tenant.retired_at),
  };
}

async function describe(context: Context, tenant: Tenant): Promise<TenantView> {
  return viewOf(tenant, await readPlatformSettings(context));
}

export const tenantRoutes = [
  route({
    method: 'GET',
    path: '/api/tenants',
    summary: 'List customers',
    permission: 'status:read',
    reach: 'tenant',
    query: listQuery,
    result: pageOf(tenantView),
    async handle(services, { scope, query }) {
      const settings = await readPlatformSettings(services);
      return mapPage(await listTenants(services, scope, query), (tenant) => viewOf(tenant, settings));
    },
  }),
  route({
    method: 'GET',
    path: '/api/tenants/overview',
    summary: 'List customers, each with its devices by state and the storage that it occupies',
    permission: 'status:read',
    reach: 'tenant',
    query: listQuery,
    result: pageOf(overviewView),
    async handle(services, { scope, query }) {
      const settings = await readPlatformSettings(services);
      const { items, next } = await listTenants(services, scope, query);
      const views = (await overviewOfTenants(services, items)).map(({ tenant, devices, sample }) => ({
        ...viewOf(tenant, settings),
        devices,
        bytes: sample?.bytes ?? null,
        sampled_at: isoOrNull(sample?.sampled_at),
      }));
      return { items: views, next };
    },
  }),
  route({
    method: 'POST',
    path: '/api/tenants',
    summary: 'Add a customer',
    permission: 'tenant:manage',
    reach: 'platform',
    body: tenantFields.partial().extend({ name: nameField }),
    status: 201,
    result: tenantView,
    async handle(services, { principal, body }) {
      guardRetention(principal, null, body.retention);
      return describe(services, await createTenant(services, body));
    },
  }),
  route({
    method: 'GET',
    path: '/api/tenants/:id',
    summary: 'Read a customer',
    permission: 'status:read',
    reach: 'tenant',
    result: tenantView,
    handle: async (services, { scope, id }) => describe(services, await getTenant(services, scope, id)),
  }),
  route({
    method: 'PATCH',
    path: '/api/tenants/:id',
    summary: 'Change a customer',
    permission: 'tenant:manage',
    reach: 'tenant',
    body: tenantFields.partial(),
    result: tenantView,
    async handle(services, { principal, scope, id, body }) {
      const tenant = await getTenant(services, scope, id);
      // Names are unique across the platform, so trying one would tell whether it is another customer's.
      if ((body.name ?? tenant.name) !== tenant.name) requirePlatform(principal);
      guardRetention(principal, tenant.retention, body.retention);
      for (const limit of ['max_concurrent_runs', 'storage_quota_bytes'] as const) {
        if (body[limit] !== undefined && body[limit] !== tenant[limit]) requirePlatform(principal);
      }
      return describe(services, await updateTenant(services, tenant, body));
    },
  }),
];
