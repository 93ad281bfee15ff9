import type { Retention } from '../../shared/retention/policy.js';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { containing } from '../database/containing.js';
import { isDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';
import { findPage, type Page, type PageRequest } from '../database/paging.js';
import { errors } from '../errors.js';
import { readPlatformSettings } from './platform-settings.js';

/** A customer. */
export interface Tenant {
  _id: string;
  name: string;
  /** For display only: schedules always mean UTC. */
  timezone: string | null;
  /** Null: the platform's. */
  retention: Retention | null;
  /** Null: only the platform's limit holds. */
  max_concurrent_runs: number | null;
  /** Null: no limit. */
  storage_quota_bytes: number | null;
  /** Of all packs that were ever signed for it. Each sample notes where this stood. */
  signed_bytes: number;
  /** The size of the last pack that its quota had no room for. */
  refused_bytes?: number;
  /** When it was last given a slot, as a count that only orders customers. */
  last_turn: number;
  created_at: Date;
  /** A retired customer has no devices in the fleet, and takes none. */
  retired_at?: Date;
}

type TenantFields = Pick<
  Tenant,
  'name' | 'timezone' | 'retention' | 'max_concurrent_runs' | 'storage_quota_bytes'
>;

export function blankTenant(name: string, now: Date): Tenant {
  const unset = { timezone: null, retention: null, max_concurrent_runs: null, storage_quota_bytes: null };
  return { _id: newId(), name, ...unset, signed_bytes: 0, last_turn: 0, created_at: now };
}

export async function createTenant(
  { db, clock }: Context,
  fields: Partial<TenantFields> & { name: string },
): Promise<Tenant> {
  const tenant: Tenant = { ...blankTenant(fields.name, clock.now()), ...fields };
  await db.tenants.insertOne(tenant).catch(explainTakenName('customer', fields.name));
  return tenant;
}

export async function getTenant({ db }: Context, scope: Scope, id: string): Promise<Tenant> {
  const tenant = (scope.tenant_id ?? id) === id ? await db.tenants.findOne({ _id: id }) : null;
  if (!tenant) throw errors.not_found('customer');
  return tenant;
}

export const TENANT_ORDERS = ['created', 'name'] as const;

export interface TenantQuery extends PageRequest {
  search?: string | undefined;
  sort?: (typeof TENANT_ORDERS)[number] | undefined;
}

export async function listTenants(context: Context, scope: Scope, query: TenantQuery): Promise<Page<Tenant>> {
  const { search, sort, cursor, limit } = query;
  const { tenants } = context.db;
  const filter = {
    ...(scope.tenant_id && { $and: [{ _id: scope.tenant_id }] }),
    ...(search && { name: containing(search) }),
  };
  if (sort !== 'name') return findPage(tenants, filter, query);

  const last = cursor === undefined ? undefined : await getTenant(context, scope, cursor);
  const beyond = last && { $or: [{ name: { $gt: last.name } }, { name: last.name, _id: { $gt: last._id } }] };
  const found = await tenants
    .find({ ...filter, ...beyond }, { sort: { name: 1, _id: 1 }, limit: limit + 1 })
    // As people sort: without regard to case, and with 9 before 10.
    .collation({ locale: 'en', numericOrdering: true })
    .toArray();
  return {
    items: found.slice(0, limit),
    next: found.length > limit ? (found[limit - 1]?._id ?? null) : null,
  };
}

/** The zone that a customer's times are shown in, or the platform's for null. */
export async function zoneOf(context: Context, id: string | null): Promise<string> {
  const tenant = id === null ? null : await context.db.tenants.findOne({ _id: id });
  return tenant?.timezone ?? (await readPlatformSettings(context)).timezone;
}

export async function updateTenant(
  context: Context,
  { _id }: Tenant,
  changes: Partial<TenantFields>,
): Promise<Tenant> {
  await context.db.tenants
    .updateOne({ _id }, { $set: changes })
    .catch(explainTakenName('customer', changes.name));
  return getTenant(context, {}, _id);
}

/** For a write whose only unique field is a name. */
export function explainTakenName(thing: string, name: string | undefined): (error: unknown) => never {
  return (error) => {
    throw isDuplicate(error) && name !== undefined ? errors.name_taken(thing, name) : error;
  };
}
