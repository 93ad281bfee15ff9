import type { FastifyRequest } from 'fastify';
import { ADMIN } from '../access/admin-token.js';
import type { Browser } from '../access/browser.js';
import {
  requirePermission,
  requirePlatform,
  type Authenticator,
  type Principal,
} from '../access/principal.js';
import { holderOfSession } from '../access/sessions.js';
import { errors } from '../errors.js';
import type { Services } from '../services.js';
import { requireOwnPage } from './cross-site.js';
import type { Route } from './route.js';

/** Whoever holds the request's token or, if it has none, its session cookie. */
export async function identify(
  services: Services,
  authenticate: Authenticator,
  request: FastifyRequest,
  browser: Browser,
): Promise<Principal> {
  const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
  if (token !== undefined) return authenticate(token, browser.address);

  const secret = browser.cookie('session');
  if (secret === undefined) throw errors.unauthorized();
  requireOwnPage(request, services.publicUrl);
  const principal = await holderOfSession(services, secret);
  if (!principal) throw errors.unauthorized();
  return principal;
}

export function requireAccess(principal: Principal, { permission, reach, only }: Route): void {
  requirePermission(principal, permission);
  if (reach === 'platform') requirePlatform(principal);
  if (only === undefined || principal.signedIn) return;
  if (only === 'people' || principal.id !== ADMIN.id) throw errors.closed_to_tokens(only);
}
