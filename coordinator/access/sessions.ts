import { fromNow, type Context } from '../context.js';
import { newId } from '../database/ids.js';
import { randomSecret, sha256Hex } from '../keys/digest.js';
import {
  MAX_SESSIONS,
  PASSWORD_RESET_WINDOW,
  SESSION_IDLE_LIMIT,
  SESSION_LIFETIME,
  SESSION_TOUCH_INTERVAL,
} from '../margins.js';
import type { Browser } from './browser.js';
import type { Person } from './people.js';
import { scopeOf, type Principal } from './principal.js';

export const SIGN_IN_METHODS = ['password', 'link', 'sso'] as const;

export interface Session {
  _id: string;
  hash: string;
  person_id: string;
  tenant_id: string | null;
  /** The person's, when they proved who they are. */
  stamp: number;
  method: (typeof SIGN_IN_METHODS)[number];
  address: string;
  user_agent: string;
  created_at: Date;
  seen_at: Date;
  expires_at: Date;
}

export interface SignedIn {
  person: Person;
  session: Session;
}

export function isLive(session: Session, person: Person, now: Date): boolean {
  const idle = now.getTime() - session.seen_at.getTime();
  return session.stamp === person.stamp && now < session.expires_at && idle < SESSION_IDLE_LIMIT;
}

/** A link stands in for the password that its holder lacks or has forgotten, for a short while. */
export function mayResetPassword({ method, created_at }: Session, now: Date): boolean {
  return method === 'link' && now.getTime() - created_at.getTime() < PASSWORD_RESET_WINDOW;
}

export function principalOf(signedIn: SignedIn): Principal {
  const { _id: id, name, role, tenant_id } = signedIn.person;
  return { id, name, role, scope: scopeOf(tenant_id), expiresAt: null, signedIn };
}

/** Starts a session in place of any that the browser has. */
export async function startSession(
  { db, clock }: Context,
  browser: Browser,
  person: Person,
  method: Session['method'],
): Promise<Session> {
  const [secret, now] = [randomSecret(), clock.now()];
  const session: Session = {
    _id: newId(),
    hash: sha256Hex(secret),
    person_id: person._id,
    tenant_id: person.tenant_id,
    stamp: person.stamp,
    method,
    address: browser.address,
    user_agent: browser.userAgent,
    created_at: now,
    seen_at: now,
    expires_at: fromNow(clock, SESSION_LIFETIME),
  };
  const replaced = browser.cookie('session');
  if (replaced !== undefined) await db.sessions.deleteOne({ hash: sha256Hex(replaced) });
  const surplus = await db.sessions
    .find({ person_id: person._id }, { sort: { seen_at: -1, _id: -1 }, skip: MAX_SESSIONS - 1 })
    .toArray();
  await db.sessions.deleteMany({ _id: { $in: surplus.map(({ _id }) => _id) } });
  await db.sessions.insertOne(session);
  await db.people.updateOne({ _id: person._id }, { $set: { signed_in_at: now } });
  browser.setCookie('session', secret, SESSION_LIFETIME);
  return session;
}

/** Read afresh for every request, so that an ended session is ended at once on every coordinator. */
export async function holderOfSession(
  { db, clock }: Context,
  secret: string,
): Promise<Principal | undefined> {
  const now = clock.now();
  const session = await db.sessions.findOne({ hash: sha256Hex(secret) });
  const person = session && (await db.people.findOne({ _id: session.person_id }));
  if (!session || !person || !isLive(session, person, now)) return undefined;
  if (now.getTime() - session.seen_at.getTime() >= SESSION_TOUCH_INTERVAL) {
    await db.sessions.updateOne({ _id: session._id }, { $max: { seen_at: now } });
  }
  return principalOf({ person, session });
}

/** For a database that came from a copy, since which any session may have ended and any link been used. */
export async function voidSessionsAndLinks({ db }: Context): Promise<void> {
  await db.sessions.deleteMany({});
  await db.people.updateMany({}, { $unset: { link: true } });
}
