import { z } from 'zod';
import { PERMISSIONS_OF, ROLES } from '../../access/principal.js';
import { getToken, mintToken, revokeToken, stateOfToken, type Token } from '../../access/tokens.js';
import { findPage, mapPage } from '../../database/paging.js';
import { errors } from '../../errors.js';
import { isoOrNull, nameField, pageOf, pageQuery, route, timeField } from '../route.js';

const holderView = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  tenant: z.string().nullable(),
  expires_at: timeField.nullable(),
});

const tokenView = holderView.extend({
  state: z.enum(['active', 'expired', 'revoked']),
  created_by: z.string(),
  created_at: timeField,
  revoked_at: timeField.nullable(),
});

export type TokenView = z.infer<typeof tokenView>;

function viewOf(token: Token, now: Date): TokenView {
  return {
    id: token._id,
    name: token.name,
    role: token.role,
    tenant: token.tenant_id,
    state: stateOfToken(token, now),
    created_by: token.ancestors[0] ?? '',
    created_at: token.created_at.toISOString(),
    expires_at: isoOrNull(token.expires_at),
    revoked_at: isoOrNull(token.revoked_at),
  };
}

export const tokenRoutes = [
  route({
    method: 'GET',
    path: '/api/me',
    summary: 'Say who is asking, and what they may do',
    permission: 'status:read',
    reach: 'tenant',
    result: holderView.extend({ permissions: z.array(z.enum(PERMISSIONS_OF.admin)) }),
    handle: (_services, { principal: { id, name, role, scope, expiresAt } }) =>
      Promise.resolve({
        id,
        name,
        role,
        tenant: scope.tenant_id ?? null,
        expires_at: isoOrNull(expiresAt),
        permissions: [...PERMISSIONS_OF[role]],
      }),
  }),
  route({
    method: 'POST',
    path: '/api/tokens',
    summary: 'Make an API token',
    permission: 'access:manage',
    reach: 'tenant',
    body: z.strictObject({
      name: nameField,
      role: z.enum(ROLES),
      tenant: z.string().nullish().describe("The customer to confine it to; by default the request's own"),
      expires_at: z.iso.datetime({ offset: true }).nullish().describe('By default in a year; null for never'),
    }),
    status: 201,
    result: tokenView.extend({ token: z.string().describe('The secret, which is given only this once') }),
    async handle(services, { principal, scope, body: { name, role, tenant, expires_at } }) {
      if (tenant === null && scope.tenant_id !== principal.scope.tenant_id) {
        throw errors.invalid_request('tenant: must not be null beside ?tenant=');
      }
      const { token, secret } = await mintToken(
        services,
        { ...principal, scope },
        {
          name,
          role,
          tenant: tenant === undefined ? (scope.tenant_id ?? null) : tenant,
          expiresAt: typeof expires_at === 'string' ? new Date(expires_at) : expires_at,
        },
      );
      return { ...viewOf(token, services.clock.now()), token: secret };
    },
  }),
  route({
    method: 'GET',
    path: '/api/tokens',
    summary: 'List API tokens, without their secrets',
    permission: 'access:manage',
    reach: 'tenant',
    query: pageQuery,
    result: pageOf(tokenView),
    handle: async ({ db, clock }, { scope, query }) =>
      mapPage(await findPage(db.tokens, { ...scope }, query), (token) => viewOf(token, clock.now())),
  }),
  route({
    method: 'DELETE',
    path: '/api/tokens/:id',
    summary: 'Revoke an API token, and those that were made with it',
    permission: 'access:manage',
    reach: 'tenant',
    status: 204,
    result: z.void(),
    handle: async (services, { scope, id }) => revokeToken(services, await getToken(services, scope, id)),
  }),
];
