import { z } from 'zod';
import type { Context } from '../../context.js';
import { containing } from '../../database/containing.js';
import { findPage } from '../../database/paging.js';
import { catchUpDevices } from '../../fleet/catch-up.js';
import { profileFields } from '../../fleet/fields.js';
import {
  createProfile,
  deleteProfile,
  EMPTY_PLAN,
  getProfile,
  updateProfile,
  type Plan,
  type Profile,
} from '../../fleet/profiles.js';
import { rosterOf } from '../../fleet/roster.js';
import { guardRetention, retentionSchema } from '../../fleet/retention.js';
import { sourceShape, unpackSource } from '../../fleet/sources.js';
import { describeSchedule } from '../../scheduling/description.js';
import { normalizeSchedule } from '../../scheduling/expression.js';
import { acceptSources, type KeyedContext } from '../../sources/accept.js';
import { flagField, pageOf, pageQuery, route, searchField, timeField } from '../route.js';

const profileView = z.object({
  id: z.string(),
  tenant: z.string().nullable().describe('Null for a profile of the platform'),
  tenant_name: z.string().nullable(),
  name: z.string(),
  schedule: z.string().nullable(),
  schedule_description: z.string(),
  sources: z.array(sourceShape),
  staleness_hours: z.number().nullable(),
  retention: retentionSchema.nullable(),
  devices: z.int().describe('How many devices have it'),
  created_at: timeField,
});

async function describe(context: Context, profile: Profile): Promise<z.infer<typeof profileView>> {
  const { _id: id, tenant_id: tenant, name, schedule, staleness_hours, retention } = profile;
  const { db } = context;
  const [owner, devices] = await Promise.all([
    tenant === null ? null : db.tenants.findOne({ _id: tenant }, { projection: { name: 1 } }),
    rosterOf(context).then((roster) => roster.tallyOf({}).profiles.get(id) ?? 0),
  ]);
  return {
    id,
    tenant,
    tenant_name: owner?.name ?? null,
    name,
    schedule,
    schedule_description: describeSchedule(schedule),
    sources: profile.sources.map(unpackSource),
    staleness_hours,
    retention,
    devices,
    created_at: profile.created_at.toISOString(),
  };
}

/** Checks the schedule and the sources, where they are given. */
async function accept(
  context: KeyedContext,
  before: Pick<Profile, 'tenant_id' | 'sources'>,
  { schedule, sources, ...rest }: Partial<z.output<typeof profileFields>>,
): Promise<Partial<Plan>> {
  // No customer's agents speak for the platform, so its profiles have the built-in plugins only.
  const owner = { tenant_id: before.tenant_id ?? '' };
  return {
    ...rest,
    ...(schedule !== undefined && { schedule: normalizeSchedule(schedule ?? '') }),
    ...(sources && { sources: await acceptSources(context, owner, sources, before.sources) }),
  };
}

export const profileRoutes = [
  route({
    method: 'GET',
    path: '/api/profiles',
    summary: 'List profiles',
    permission: 'status:read',
    reach: 'tenant',
    query: pageQuery.extend({
      search: searchField.optional(),
      usable: flagField
        .optional()
        .describe("With ?tenant=, also the platform's profiles, unless the caller is confined to a customer"),
    }),
    result: pageOf(profileView),
    async handle(services, { principal, scope, query }) {
      const withPlatform = query.usable && scope.tenant_id && !principal.scope.tenant_id;
      const filter = {
        ...(withPlatform ? { tenant_id: { $in: [scope.tenant_id, null] } } : scope),
        ...(query.search && { name: containing(query.search) }),
        deleted: false,
      };
      const { items, next } = await findPage(services.db.profiles, filter, query);
      return { items: await Promise.all(items.map((profile) => describe(services, profile))), next };
    },
  }),
  route({
    method: 'POST',
    path: '/api/profiles',
    summary: "Add a profile: a customer's with ?tenant=, else the platform's",
    permission: 'device:manage',
    reach: 'tenant',
    body: profileFields.partial().extend({ name: profileFields.shape.name }),
    status: 201,
    result: profileView,
    async handle(services, { principal, scope, body }) {
      guardRetention(principal, null, body.retention);
      const tenant_id = scope.tenant_id ?? null;
      const fields = {
        ...EMPTY_PLAN,
        ...(await accept(services, { tenant_id, sources: [] }, body)),
        name: body.name,
      };
      return describe(services, await createProfile(services, tenant_id, fields));
    },
  }),
  route({
    method: 'GET',
    path: '/api/profiles/:id',
    summary: 'Read a profile',
    permission: 'status:read',
    reach: 'tenant',
    result: profileView,
    handle: async (services, { scope, id }) => describe(services, await getProfile(services, scope, id)),
  }),
  route({
    method: 'PATCH',
    path: '/api/profiles/:id',
    summary: 'Change a profile, and with it every device that inherits from it',
    permission: 'device:manage',
    reach: 'tenant',
    body: profileFields.partial(),
    result: profileView,
    async handle(services, { principal, scope, id, body }) {
      const profile = await getProfile(services, scope, id);
      guardRetention(principal, profile.retention, body.retention);
      const changed = await updateProfile(services, profile, await accept(services, profile, body));
      await catchUpDevices(services);
      return describe(services, changed);
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/profiles/:id',
    summary: 'Remove a profile that no device has',
    permission: 'device:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    handle: async (services, { scope, id }) => deleteProfile(services, await getProfile(services, scope, id)),
  }),
];
