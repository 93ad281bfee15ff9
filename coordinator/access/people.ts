import type { Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import { requireGrantable, type Grant } from './grants.js';
import type { Principal, Role, Scope } from './principal.js';
import { revokeTokensMadeBy } from './tokens.js';

/** Someone who signs in to the console. */
export interface Person {
  _id: string;
  /** In lower case. Unique within a customer only, or inviting someone would reveal who else has them. */
  email: string;
  name: string;
  role: Role;
  tenant_id: string | null;
  password_hash: string | null;
  disabled?: boolean;
  /** Who they are at the OpenID Connect provider, from their first sign-in there on. */
  identity?: { issuer: string; subject: string };
  link?: { hash: string; expires_at: Date; made_by: string };
  /** Sessions hold only while this stands, so moving it also ends one that is just being started. */
  stamp: number;
  created_by: string;
  created_at: Date;
  signed_in_at: Date | null;
}

/**
 * Where one proof fits several people, the platform's comes first, then the oldest: a later one cannot take over.
 * One who is disabled comes last.
 */
export function foremost(people: Person[]): Person | undefined {
  const byAge = people.toSorted((one, other) => one._id.localeCompare(other._id));
  const enabled = byAge.filter(({ disabled }) => !disabled);
  return enabled.find(({ tenant_id }) => tenant_id === null) ?? enabled[0] ?? byAge[0];
}

export async function addPerson(
  context: Context,
  inviter: Principal,
  { email, name, ...grant }: Grant & Pick<Person, 'email' | 'name'>,
): Promise<Person> {
  await requireGrantable(context, inviter, grant);
  const person: Person = {
    _id: newId(),
    email,
    name,
    role: grant.role,
    tenant_id: grant.tenant,
    password_hash: null,
    stamp: 0,
    created_by: inviter.id,
    created_at: context.clock.now(),
    signed_in_at: null,
  };
  if (!(await unlessDuplicate(context.db.people.insertOne(person)))) throw errors.email_taken(email);
  return person;
}

export async function getPerson({ db }: Context, scope: Scope, id: string): Promise<Person> {
  const person = await db.people.findOne({ ...scope, _id: id });
  if (!person) throw errors.not_found('person');
  return person;
}

export async function updatePerson(
  context: Context,
  editor: Principal,
  person: Person,
  changes: Partial<Pick<Person, 'name' | 'role' | 'disabled'>>,
): Promise<Person> {
  const { _id, tenant_id: tenant } = person;
  const { name = person.name, role = person.role, disabled } = changes;
  // Only if it is asked for, so that a rename cannot undo another admin's disabling.
  const $set = { name, ...(disabled !== undefined && { disabled }) };
  if (role === person.role && !disabled) {
    await context.db.people.updateOne({ _id }, { $set });
  } else {
    await requireGrantable(context, editor, { role, tenant });
    const change = {
      $set: { ...$set, role },
      $inc: { stamp: 1 },
      ...(disabled && { $unset: { link: true } as const }),
    };
    await withdrawTrust(context, editor, person, () => context.db.people.updateOne({ _id }, change));
  }
  return getPerson(context, {}, _id);
}

export function removePerson(context: Context, editor: Principal, person: Person): Promise<void> {
  return withdrawTrust(context, editor, person, () => context.db.people.deleteOne({ _id: person._id }));
}

/** Makes a change after which nothing that the person held or handed out may work. */
async function withdrawTrust(
  context: Context,
  editor: Principal,
  { _id }: Person,
  change: () => Promise<unknown>,
): Promise<void> {
  if (editor.id === _id) throw errors.own_access();
  const withdraw = async (): Promise<void> => {
    await revokeTokensMadeBy(context, _id);
    await context.db.people.updateMany({ 'link.made_by': _id }, { $unset: { link: true } });
    await context.db.sessions.deleteMany({ person_id: _id });
  };
  // Before, so that a crash leaves a change to ask for again; and after, for what they made meanwhile.
  await withdraw();
  await change();
  await withdraw();
}
