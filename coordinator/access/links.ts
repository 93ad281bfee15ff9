import { fromNow, type Context } from '../context.js';
import { errors } from '../errors.js';
import { randomSecret, sha256Hex } from '../keys/digest.js';
import { SIGN_IN_LINK_LIFETIME } from '../margins.js';
import type { Person } from './people.js';
import type { Principal } from './principal.js';

export interface SignInLink {
  url: string;
  expiresAt: Date;
}

/** A link that signs a person in once, as an invitation or a reset. It replaces any earlier one. */
export async function makeLink(
  { db, clock, publicUrl }: Context & { publicUrl: string },
  maker: Principal,
  { _id, disabled }: Person,
): Promise<SignInLink> {
  if (disabled) throw errors.link_for_disabled();
  const secret = randomSecret();
  const link = {
    hash: sha256Hex(secret),
    expires_at: fromNow(clock, SIGN_IN_LINK_LIFETIME),
    made_by: maker.id,
  };
  await db.people.updateOne({ _id }, { $set: { link } });
  // Browsers send no fragment, so the secret reaches no proxy's log, and a mail scanner does not use it up.
  return { url: `${publicUrl}/sign-in#${secret}`, expiresAt: link.expires_at };
}

export async function redeemLink({ db, clock }: Context, secret: string): Promise<Person> {
  const person = await db.people.findOneAndUpdate(
    { 'link.hash': sha256Hex(secret), 'link.expires_at': { $gt: clock.now() } },
    { $unset: { link: true } },
  );
  if (!person) throw errors.link_refused();
  return person;
}
