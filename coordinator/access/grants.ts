import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { getTenant } from '../fleet/tenants.js';
import { may, PERMISSIONS_OF, requirePlatform, type Principal, type Role, type Scope } from './principal.js';

/** What a token or a person is given. */
export interface Grant {
  role: Role;
  tenant: string | null;
}

/** Nobody hands out more than they have. */
export async function requireGrantable(
  context: Context,
  giver: Principal,
  { role, tenant }: Grant,
): Promise<void> {
  if (!PERMISSIONS_OF[role].every((permission) => may(giver, permission)))
    throw errors.token_too_strong(role);
  if (tenant !== null) await getTenant(context, giver.scope, tenant);
  else requirePlatform(giver);
}

/** The customer that a request's body names, or else the request's own. */
export function tenantToGrant(
  giver: Principal,
  scope: Scope,
  asked: string | null | undefined,
): string | null {
  if (asked === null && scope.tenant_id !== giver.scope.tenant_id) {
    throw errors.invalid_request('tenant: must not be null beside ?tenant=');
  }
  return asked === undefined ? (scope.tenant_id ?? null) : asked;
}
