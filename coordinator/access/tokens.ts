import { randomBytes } from 'node:crypto';
import { fromNow, type Context } from '../context.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import { getTenant } from '../fleet/tenants.js';
import { sha256Hex } from '../keys/digest.js';
import { TOKEN_LIFETIME } from '../margins.js';
import { may, PERMISSIONS_OF, requirePlatform, type Principal, type Role, type Scope } from './principal.js';

/** The prefix lets secret scanners, and people, tell what they have found. */
const PREFIX = 'bkp_';
const SECRET_BYTES = 32;
const MAX_ANCESTORS = 50;

export interface Token {
  _id: string;
  /** The secret is random and long, so a fast hash protects it as well as a slow one would. */
  hash: string;
  name: string;
  role: Role;
  tenant_id: string | null;
  /** Who made it, then who made that one, and so on. Revoking any of them revokes this. */
  ancestors: string[];
  created_at: Date;
  expires_at: Date | null;
  revoked_at: Date | null;
}

export interface TokenRequest {
  name: string;
  role: Role;
  tenant: string | null;
  /** Null for never, and undefined for the usual lifetime. */
  expiresAt: Date | null | undefined;
}

/** Makes a token that can do no more than its maker, for no longer. The secret is given this once. */
export async function mintToken(
  context: Context,
  maker: Principal,
  { name, role, tenant, expiresAt }: TokenRequest,
): Promise<{ token: Token; secret: string }> {
  const { db, clock } = context;
  if (!PERMISSIONS_OF[role].every((permission) => may(maker, permission)))
    throw errors.token_too_strong(role);
  if (tenant !== null) await getTenant(context, maker.scope, tenant);
  else requirePlatform(maker);

  const ancestors = [maker.id, ...((await db.tokens.findOne({ _id: maker.id }))?.ancestors ?? [])];
  if (ancestors.length > MAX_ANCESTORS) throw errors.token_chain_too_long(MAX_ANCESTORS);
  const secret = PREFIX + randomBytes(SECRET_BYTES).toString('base64url');
  const token: Token = {
    _id: newId(),
    hash: sha256Hex(secret),
    name,
    role,
    tenant_id: tenant,
    ancestors,
    created_at: clock.now(),
    expires_at: expiryFor(context, maker, expiresAt),
    revoked_at: null,
  };
  await db.tokens.insertOne(token);

  // A revocation that ran while this request was under way could not see the new token.
  if (await db.tokens.findOne({ _id: { $in: ancestors }, revoked_at: { $ne: null } })) {
    await db.tokens.deleteOne({ _id: token._id });
    throw errors.unauthorized();
  }
  return { token, secret };
}

function expiryFor({ clock }: Context, { expiresAt: latest }: Principal, asked?: Date | null): Date | null {
  if (asked === undefined) {
    const usual = fromNow(clock, TOKEN_LIFETIME);
    return latest && latest < usual ? latest : usual;
  }
  if (asked && asked <= clock.now()) throw errors.invalid_request('expires_at: must be in the future');
  if (latest && (asked === null || asked > latest)) throw errors.token_outlives_maker(latest.toISOString());
  return asked;
}

export function stateOfToken({ revoked_at, expires_at }: Token, now: Date): 'active' | 'expired' | 'revoked' {
  if (revoked_at) return 'revoked';
  return expires_at && expires_at <= now ? 'expired' : 'active';
}

/** Read afresh for every request, so that a revocation holds at once on every coordinator. */
export async function holderOfToken({ db, clock }: Context, secret: string): Promise<Principal | undefined> {
  const token = secret.startsWith(PREFIX) ? await db.tokens.findOne({ hash: sha256Hex(secret) }) : null;
  if (!token || stateOfToken(token, clock.now()) !== 'active') return undefined;
  const { _id: id, name, role, tenant_id, expires_at: expiresAt } = token;
  return { id, name, role, scope: tenant_id === null ? {} : { tenant_id }, expiresAt };
}

export async function getToken({ db }: Context, scope: Scope, id: string): Promise<Token> {
  const token = await db.tokens.findOne({ ...scope, _id: id });
  if (!token) throw errors.not_found('token');
  return token;
}

/** Revokes what it made too, or a thief would only have to make a token of their own. */
export async function revokeToken({ db, clock }: Context, { _id }: Token): Promise<void> {
  const revocation = { $set: { revoked_at: clock.now() } };
  // The token comes first, so that it can make no more while the others are found.
  await db.tokens.updateOne({ _id, revoked_at: null }, revocation);
  await db.tokens.updateMany({ ancestors: _id, revoked_at: null }, revocation);
}
