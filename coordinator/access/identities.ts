import type { Context } from '../context.js';
import { errors } from '../errors.js';
import type { MasterKey } from '../keys/master-key.js';
import { noteChange } from '../recovery/changes.js';
import type { Browser } from './browser.js';
import { knowsBrowser } from './known-browser.js';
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
  context: Context & { masterKey: MasterKey },
  browser: Browser,
  { identity, verifiedEmail }: Vouched,
): Promise<Person> {
  const { people } = context.db;
  const bound = { 'identity.subject': identity.subject, 'identity.issuer': identity.issuer };
  const unbound = { 'identity.issuer': { $ne: identity.issuer } };
  // ASCII only, or the Kelvin sign would turn a stranger's address into one with a k.
  const email = verifiedEmail?.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const invited = email === undefined ? [] : [{ ...unbound, email }];
  const person = choose(
    await people.find({ $or: [bound, ...invited] }).toArray(),
    (match) => knowsBrowser(context.masterKey, browser, match),
    (match) => match.identity?.issuer === identity.issuer,
  );
  if (!person) throw email === undefined ? errors.sso_email_unverified() : errors.sso_not_invited();
  if (person.disabled || person.identity?.issuer === identity.issuer) return person;

  const linked = await people.findOneAndUpdate(
    { _id: person._id, $or: [bound, unbound] },
    { $set: { identity }, $unset: { link: true } },
    { returnDocument: 'after' },
  );
  if (!linked) throw errors.sso_not_invited();
  await people.updateMany({ ...bound, _id: { $ne: linked._id } }, { $unset: { identity: true } });
  await noteChange(context);
  return linked;
}

/** Any customer can add any email, so between customers only what the person has done decides. */
function choose(matches: Person[], ...signs: ((match: Person) => boolean)[]): Person | undefined {
  const enabled = matches.filter(({ disabled }) => !disabled);
  if (enabled.length < 2 || enabled.some(({ tenant_id }) => tenant_id === null)) return foremost(matches);
  const [chosen] = signs.flatMap((sign) => enabled.filter(sign));
  if (!chosen) throw errors.sso_ambiguous();
  return chosen;
}
