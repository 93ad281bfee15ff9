import type { Logger } from '../../shared/log.js';
import { errors } from '../errors.js';
import { isSameSecret } from '../keys/digest.js';
import { createSecretFile, readSecretFile } from '../keys/secret-file.js';
import { adminTokenPath, isLoopback, type Settings } from '../settings.js';
import type { Principal } from './principal.js';

export const ADMIN: Principal = {
  id: 'admin',
  name: 'The admin token',
  role: 'admin',
  scope: {},
  expiresAt: null,
};
const SAFE_LENGTH = 20;

/** Recognises the admin token: the one that is set, else the one in the state folder, made if need be. */
export async function loadAdminToken(
  { adminToken, stateDir, http }: Pick<Settings, 'adminToken' | 'stateDir' | 'http'>,
  log: Logger,
): Promise<(offered: string) => Principal | undefined> {
  const path = adminTokenPath(stateDir);
  const token = adminToken ?? (await readSecretFile(path)) ?? (await createSecretFile(path));
  if (adminToken === undefined) log.info({ path }, 'The admin token is in this file');
  if (token.length < SAFE_LENGTH) {
    // A valid token is never turned away, so only its length stands between a stranger and a lucky guess.
    if (!isLoopback(http.host)) throw errors.admin_token_short(SAFE_LENGTH);
    log.warn('The admin token is short enough to be guessed');
  }

  return (offered) => (isSameSecret(token, offered) ? ADMIN : undefined);
}
