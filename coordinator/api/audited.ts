import { z } from 'zod';
import { closeAuditEntry, openAuditEntry, shareAuditEntry, type AuditEntry } from '../access/audit.js';
import type { Permission, Principal } from '../access/principal.js';
import type { Collections } from '../database/collections.js';
import { ID_PATTERN } from '../database/ids.js';
import { noteChange } from '../recovery/changes.js';
import type { Services } from '../services.js';
import { describeFailure } from './failures.js';
import { Reply, type Declaration, type Route, type RouteRequest } from './route.js';

const DISCLOSING: Permission[] = ['files:read', 'key:disclose'];
/** What these do is history, which the daily copy of the database takes along. */
const ROUTINE: Permission[] = ['job:run', 'job:restore', 'files:read'];

const record = z.object({ id: z.string() });

/** Every change is audited, and every look at files or keys. */
export function isAudited({ method, permission, changesNothing }: Declaration): boolean {
  return DISCLOSING.some((one) => one === permission) || (method !== 'GET' && !changesNothing);
}

/** Runs a route's handler between the two halves of its entry in the audit log. */
export async function handleAudited(
  services: Services,
  route: Route,
  request: RouteRequest<unknown, unknown>,
  address: string,
): Promise<unknown> {
  const { principal, scope, id, params, query, body } = request;
  const subject = route.path.split('/')[2] ?? '';
  const act = actOf(route, id, address);
  const { target } = act;
  const tenant = route.reach === 'tenant' ? scope.tenant_id : undefined;
  const details = { params, query, body };
  const entry = await openAuditEntry(services, principal, {
    ...act,
    tenant_id: tenant ?? (await ownerOf(services.db, subject, target)),
    details,
  });

  try {
    const result = await route.handle(services, request);
    const status = result instanceof Reply ? result.status : (route.status ?? 200);
    const made =
      target === null ? record.safeParse(result instanceof Reply ? result.body : result).data : null;
    const tenant_id = entry.tenant_id ?? (await ownerOf(services.db, subject, made?.id ?? null));
    await closeAuditEntry(services, entry._id, {
      status,
      tenant_id,
      target: made?.id ?? target,
      details: { ...details, result: result instanceof Reply ? undefined : route.auditDetails?.(result) },
    });
    if (tenant_id === null && route.byCustomer && !(result instanceof Reply)) {
      const parts = [...route.byCustomer(result)].map(
        ([customer, part]) => [customer, { result: route.auditDetails?.(part) }] as const,
      );
      await shareAuditEntry(services, { ...entry, status }, new Map(parts));
    }
    if (route.method !== 'GET' && !route.needsNoCopy && !ROUTINE.includes(route.permission))
      await noteChange(services);
    return result;
  } catch (error) {
    const { status, error: failure } = describeFailure(error);
    // A refused request from the platform's side may have mixed up two customers, so neither gets to read it.
    const tenant_id = status < 500 ? (principal.scope.tenant_id ?? null) : entry.tenant_id;
    await closeAuditEntry(services, entry._id, { status, tenant_id, error_code: failure.code });
    throw error;
  }
}

/** Records a request that its token's role or customer ruled out. Its body has not been read. */
export async function auditRefusal(
  services: Services,
  route: Route,
  { principal, id, address }: { principal: Principal; id: string; address: string },
  refusal: unknown,
): Promise<void> {
  const { status, error } = describeFailure(refusal);
  const tenant_id = principal.scope.tenant_id ?? null;
  const act = { ...actOf(route, id, address), tenant_id, details: {} };
  const entry = await openAuditEntry(services, principal, act);
  await closeAuditEntry(services, entry._id, { status, error_code: error.code });
}

function actOf(
  { method, path, summary }: Route,
  id: string,
  address: string,
): Pick<AuditEntry, 'address' | 'action' | 'summary' | 'target'> {
  return { address, action: `${method} ${path}`, summary, target: ID_PATTERN.test(id) ? id : null };
}

/** The customer that a record belongs to. A path's subject, as in `/api/devices`, names its collection. */
async function ownerOf(db: Collections, subject: string, id: string | null): Promise<string | null> {
  if (id === null || !Object.hasOwn(db, subject)) return null;
  if (subject === 'tenants') return id;
  const owned = db[subject as 'devices'];
  return (await owned.findOne({ _id: id }, { projection: { tenant_id: 1 } }))?.tenant_id ?? null;
}
