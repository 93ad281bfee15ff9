import { hasCode } from '../../shared/coded-error.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { isSameSecret } from '../keys/digest.js';
import type { MasterKey } from '../keys/master-key.js';
import { MAX_GUESSES_BY_ADDRESS, MAX_GUESSES_FOR_ACCOUNT } from '../margins.js';
import type { Browser } from './browser.js';
import { knowsBrowser } from './known-browser.js';
import { hashPassword } from './password-hash.js';
import { foremost, type Person } from './people.js';
import { mayResetPassword, type SignedIn } from './sessions.js';
import { networkOf, throttled, type Allowance } from './throttle.js';

const MIN_DIFFERENT_CHARACTERS = 5;

type Keyed = Context & { masterKey: MasterKey };

/** Who has this email and password. It does the same work, and fails the same way, if nobody has the email. */
export async function holderOfPassword(
  context: Keyed,
  browser: Browser,
  { email, password }: { email: string; password: string },
): Promise<Person> {
  const { db, masterKey } = context;
  const people = await db.people.find({ email }).toArray();
  const guess = (candidates: Person[], allowances: Allowance[]): Promise<Person> =>
    throttled(context, allowances, 'sign_in_refused', async () => {
      const hash = await hashPassword(masterKey, email, password);
      const person = foremost(candidates.filter(({ password_hash }) => isSameSecret(password_hash, hash)));
      if (!person) throw errors.sign_in_refused();
      return person;
    });

  try {
    return await guess(people, [
      { key: `address ${networkOf(browser.address)}`, most: MAX_GUESSES_BY_ADDRESS },
      // The right password of one person with this email is also a guess at each other's.
      { key: `email ${email}`, most: MAX_GUESSES_FOR_ACCOUNT, countsRight: true },
    ]);
  } catch (error) {
    const known = people.find((person) => knowsBrowser(masterKey, browser, person));
    if (!known || !hasCode(error, 'sign_in_throttled')) throw error;
    // Against that person alone, or anyone could buy guesses by inviting the same email to their own customer.
    return guess([known], [ownAllowance(known)]);
  }
}

function ownAllowance({ _id, stamp }: Person): Allowance {
  return { key: `person ${_id} ${stamp}`, most: MAX_GUESSES_FOR_ACCOUNT };
}

/** Sets a person's password, which ends all of their sessions and their link. Gives them as they now are. */
export async function changePassword(
  context: Keyed,
  { person, session }: SignedIn,
  { current, password }: { current: string | undefined; password: string },
): Promise<Person> {
  const { db, clock, masterKey } = context;
  const { _id, email, stamp, password_hash } = person;
  if (new Set(password).size < MIN_DIFFERENT_CHARACTERS || password.toLowerCase().includes(email)) {
    throw errors.password_weak(MIN_DIFFERENT_CHARACTERS);
  }
  if (!mayResetPassword(session, clock.now())) {
    if (password_hash === null) throw errors.password_needs_link();
    await throttled(context, [ownAllowance(person)], 'password_wrong', async () => {
      const offered = await hashPassword(masterKey, email, current ?? '');
      if (!isSameSecret(password_hash, offered)) throw errors.password_wrong();
    });
  }
  const changed = await db.people.findOneAndUpdate(
    { _id, stamp },
    {
      $set: { password_hash: await hashPassword(masterKey, email, password) },
      $inc: { stamp: 1 },
      $unset: { link: true },
    },
    { returnDocument: 'after' },
  );
  if (!changed) throw errors.unauthorized();
  await db.sessions.deleteMany({ person_id: _id, stamp: { $lte: stamp } });
  return changed;
}
