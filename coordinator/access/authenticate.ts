import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { MAX_FAILED_ATTEMPTS } from '../margins.js';
import type { Settings } from '../settings.js';
import { loadAdminToken } from './admin-token.js';
import { FailedAttempts } from './failed-attempts.js';
import type { Authenticator } from './principal.js';
import { holderOfToken } from './tokens.js';

/** Accepts the admin token, and those made through the API. */
export async function openAuthenticator(context: Context, settings: Settings): Promise<Authenticator> {
  const holderOfAdminToken = await loadAdminToken(settings, context.log);
  const failures = new FailedAttempts(context.clock);

  return async (token, address) => {
    // The token is judged before its address: behind a proxy, one stranger would otherwise lock everyone out.
    const principal = holderOfAdminToken(token) ?? (await holderOfToken(context, token));
    if (principal) return principal;
    const count = failures.add(address);
    if (count === MAX_FAILED_ATTEMPTS + 1) context.log.warn({ address }, 'Too many wrong tokens');
    throw count > MAX_FAILED_ATTEMPTS ? errors.too_many_attempts() : errors.unauthorized();
  };
}
