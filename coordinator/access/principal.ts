import { errors } from '../errors.js';
import type { SignedIn } from './sessions.js';

const VIEWER = ['status:read'] as const;
const OPERATOR = [...VIEWER, 'device:manage', 'job:run', 'job:restore', 'files:read'] as const;
const ADMIN = [
  ...OPERATOR,
  'tenant:manage',
  'retention:manage',
  'access:manage',
  'audit:read',
  'key:disclose',
] as const;

export type Permission = (typeof ADMIN)[number];

export const ROLES = ['viewer', 'operator', 'admin'] as const;

export type Role = (typeof ROLES)[number];

export const PERMISSIONS_OF: Record<Role, readonly Permission[]> = {
  viewer: VIEWER,
  operator: OPERATOR,
  admin: ADMIN,
};

/** The part of the fleet that a request can see: one customer, or all. It doubles as a MongoDB filter. */
export type Scope = { tenant_id: string } | { tenant_id?: never };

export function scopeOf(tenant_id: string | null): Scope {
  return tenant_id === null ? {} : { tenant_id };
}

/** Whoever is behind a request to the admin API. */
export interface Principal {
  id: string;
  name: string;
  role: Role;
  scope: Scope;
  /** What it makes must end by then. A session's end does not count: its person stays. */
  expiresAt: Date | null;
  /** Absent for a token. */
  signedIn?: SignedIn;
}

/** Finds who holds a bearer token that came from a network address, or refuses it. */
export type Authenticator = (token: string, address: string) => Promise<Principal>;

export function may({ role }: Principal, permission: Permission): boolean {
  return PERMISSIONS_OF[role].includes(permission);
}

/** For a field that needs more than its route does, such as a device's retention. */
export function requirePermission(principal: Principal, permission: Permission): void {
  if (!may(principal, permission)) throw errors.permission_missing(permission);
}

/** For what concerns all customers, or could tell one about another. */
export function requirePlatform({ scope }: Principal): void {
  if (scope.tenant_id !== undefined) throw errors.platform_only();
}
