import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { noteChange } from '../recovery/changes.js';
import { foremost, type Person } from './people.js';

/** What an OpenID Connect provider says about whoever signed in there. */
export interface Vouched {
  identity: NonNullable<Person['identity']>;
  verifiedEmail: string | null;
}

/**
 * The person whom the provider vouches for. An email only makes the first match: after that a person is known by
 * issuer and subject, so whoever is later given their address is not given their access.
 */
export async function holderOfIdentity(
  context: Context,
  { identity, verifiedEmail }: Vouched,
): Promise<Person> {
  const { people } = context.db;
  const bound = { 'identity.subject': identity.subject, 'identity.issuer': identity.issuer };
  const unbound = { 'identity.issuer': { $ne: identity.issuer } };
  // ASCII only, or the Kelvin sign would turn a stranger's address into one with a k.
  const email = verifiedEmail?.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const invited = email === undefined ? [] : [{ ...unbound, email }];
  const person = foremost(await people.find({ $or: [bound, ...invited] }).toArray());
  if (!person) throw email === undefined ? errors.sso_email_unverified() : errors.sso_not_invited();
  if (person.disabled || person.identity?.issuer === identity.issuer) return person;

  const linked = await people.findOneAndUpdate(
    { _id: person._id, $or: [bound, unbound] },
    { $set: { identity }, $unset: { link: true } },
    { returnDocument: 'after' },
  );
  if (!linked) throw errors.sso_not_invited();
  await noteChange(context);
  return linked;
}
