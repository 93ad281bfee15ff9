import { fromNow, type Context } from '../context.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import { randomSecret, sha256Hex } from '../keys/digest.js';
import { TOKEN_LIFETIME } from '../margins.js';
import { ADMIN } from './admin-token.js';
import { requireGrantable } from './grants.js';
import { scopeOf, type Principal, type Role, type Scope } from './principal.js';

/** The prefix lets secret scanners, and people, tell what they have found. */
const PREFIX = 'bkp_';
const MAX_ANCESTORS = 50;

export interface Token {
  _id: string;
  /** The secret is random and long, so a fast hash protects it as well as a slow one would. */
  hash: string;
  name: string;
  role: Role;
  tenant_id: string | null;
  /** Who made it, then who made that one, and so on. Revoking or removing any of them revokes this. */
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
  await requireGrantable(context, maker, { role, tenant });

  const ancestors = [maker.id, ...((await db.tokens.findOne({ _id: maker.id }))?.ancestors ?? [])];
  if (ancestors.length > MAX_ANCESTORS) throw errors.token_chain_too_long(MAX_ANCESTORS);
  const secret = PREFIX + randomSecret();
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
  if (!(await allStand(context, ancestors))) {
    await db.tokens.deleteOne({ _id: token._id });
    throw errors.unauthorized();
  }
  return { token, secret };
}

/** The first maker is the admin token or a person, and all later ones are tokens. */
async function allStand({ db }: Context, ancestors: string[]): Promise<boolean> {
  const first = ancestors.at(-1);
  if (
    first !== ADMIN.id &&
    !(await db.people.findOne({ _id: first, role: 'admin', disabled: { $ne: true } }))
  )
    return false;
  return !(await db.tokens.findOne({ _id: { $in: ancestors }, revoked_at: { $ne: null } }));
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
  return { id, name, role, scope: scopeOf(tenant_id), expiresAt };
}

export async function getToken({ db }: Context, scope: Scope, id: string): Promise<Token> {
  const token = await db.tokens.findOne({ ...scope, _id: id });
  if (!token) throw errors.not_found('token');
  return token;
}

/** Revokes what it made too, or a thief would only have to make a token of their own. */
export async function revokeToken(context: Context, { _id }: Token): Promise<void> {
  // The token comes first, so that it can make no more while the others are found.
  await context.db.tokens.updateOne({ _id, revoked_at: null }, { $set: { revoked_at: context.clock.now() } });
  await revokeTokensMadeBy(context, _id);
}

export async function revokeTokensMadeBy({ db, clock }: Context, maker: string): Promise<void> {
  await db.tokens.updateMany({ ancestors: maker, revoked_at: null }, { $set: { revoked_at: clock.now() } });
}
