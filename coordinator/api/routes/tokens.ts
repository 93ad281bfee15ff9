import { z } from 'zod';
import { tenantToGrant } from '../../access/grants.js';
import { ROLES } from '../../access/principal.js';
import { getToken, mintToken, revokeToken, stateOfToken, type Token } from '../../access/tokens.js';
import { findPage, mapPage } from '../../database/paging.js';
import { isoOrNull, nameField, pageOf, pageQuery, route, timeField } from '../route.js';
import { holderView } from './me-view.js';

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
      const { token, secret } = await mintToken(
        services,
        { ...principal, scope },
        {
          name,
          role,
          tenant: tenantToGrant(principal, scope, tenant),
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
