import { timingSafeEqual } from 'node:crypto';
import { join } from 'node:path';
import type { Logger } from '../../shared/log.js';
import { sha256Hex } from '../keys/digest.js';
import { createSecretFile, readSecretFile } from '../keys/secret-file.js';
import type { Settings } from '../settings.js';
import type { Authenticator, Principal } from './principal.js';

const ADMIN: Principal = { id: 'admin', name: 'The admin token', role: 'admin', scope: {}, expiresAt: null };
const ADVISED_LENGTH = 20;

/** Accepts the admin token: the one that is set, else the one in the state folder, made if need be. */
export async function loadAdminToken(
  { adminToken, stateDir }: Pick<Settings, 'adminToken' | 'stateDir'>,
  log: Logger,
): Promise<Authenticator> {
  const path = join(stateDir, 'admin.token');
  const token = adminToken ?? (await readSecretFile(path)) ?? (await createSecretFile(path));
  if (adminToken === undefined) log.info({ path }, 'The admin token is in this file');
  if (token.length < ADVISED_LENGTH) log.warn('The admin token is short enough to be guessed');

  const digestOf = (text: string): Buffer => Buffer.from(sha256Hex(text));
  const expected = digestOf(token);
  return (offered) => Promise.resolve(timingSafeEqual(digestOf(offered), expected) ? ADMIN : undefined);
}
