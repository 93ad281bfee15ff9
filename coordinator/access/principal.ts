export const PERMISSIONS = [
  'status:read',
  'device:manage',
  'job:run',
  'job:restore',
  'tenant:manage',
  'key:disclose',
] as const;

export type Permission = (typeof PERMISSIONS)[number];

/** The part of the fleet that a request can see: one customer, or all. It doubles as a MongoDB filter. */
export type Scope = { tenant_id: string } | { tenant_id?: never };

/** Whoever is behind a request to the admin API. */
export interface Principal {
  permissions: readonly Permission[];
  scope: Scope;
}

/** Finds who holds a bearer token, if anyone does. */
export type Authenticator = (token: string) => Promise<Principal | undefined>;
