import type { Command } from 'commander';
import { ROLES } from '../access/principal.js';
import type { LinkView, PersonView } from '../api/routes/people.js';
import { cliErrors } from './errors.js';
import { apiCommand, warn, type Session } from './session.js';
import { minuteOf, table } from './table.js';

type Fields = { name?: string; role?: string; disabled?: boolean };

export function addPeopleCommands(program: Command): void {
  const people = program.command('people').description('list, invite and remove people, who use the console');
  const role = (): ReturnType<Command['createOption']> =>
    people.createOption('--role <role>', 'what they may do').choices(ROLES);
  apiCommand(people, 'list', 'list people', listPeople);
  apiCommand(people, 'add <email>', 'invite a person, confined to --customer if that is given', addPerson)
    .addOption(role().makeOptionMandatory())
    .option('--name <name>', 'by default the email');
  apiCommand(people, 'set <email>', 'change a name or a role', setPerson)
    .addOption(role())
    .option('--name <name>', 'their new name');
  apiCommand(
    people,
    'disable <email>',
    'shut a person out, and revoke the tokens that they made',
    setDisabled(true),
  );
  apiCommand(people, 'enable <email>', 'let a disabled person sign in again', setDisabled(false));
  apiCommand(people, 'link <email>', 'print a new sign-in link, as for a forgotten password', newLink);
  apiCommand(people, 'remove <email>', 'remove a person, and revoke the tokens that they made', removePerson);
}

async function listPeople(session: Session): Promise<void> {
  const all = await session.api.list<PersonView>(session.route('people'));
  const customerName = await session.customerNames();
  const lines = table(all, {
    ID: (person) => person.id,
    EMAIL: (person) => person.email,
    NAME: (person) => person.name,
    ROLE: standingOf,
    CUSTOMER: (person) => customerName(person.tenant) ?? '(all)',
    'SIGNED IN': (person) => minuteOf(person.signed_in_at) ?? 'never',
  });
  session.print(all, lines);
}

async function addPerson(session: Session, { name, role }: Fields, email: string): Promise<void> {
  printLink(session, await session.api.call('POST', session.route('people'), { email, name, role }));
}

async function setPerson(
  session: Session,
  { name, role, disabled }: Fields,
  reference: string,
): Promise<void> {
  const route = session.route(await pathOf(session, reference));
  const person = await session.api.call<PersonView>('PATCH', route, { name, role, disabled });
  session.print(person, [`${person.name} <${person.email}> has the role ${standingOf(person)}.`]);
}

function setDisabled(disabled: boolean): typeof setPerson {
  return (session, _options, reference) => setPerson(session, { disabled }, reference);
}

function standingOf({ role, disabled }: PersonView): string {
  return disabled ? `${role} (disabled)` : role;
}

async function newLink(session: Session, _options: unknown, reference: string): Promise<void> {
  printLink(
    session,
    await session.api.call('POST', session.route(`${await pathOf(session, reference)}/link`)),
  );
}

async function removePerson(session: Session, _options: unknown, reference: string): Promise<void> {
  await session.api.call('DELETE', session.route(await pathOf(session, reference)));
  session.print({ removed: reference }, [`Removed ${reference}, and revoked any token that they made.`]);
}

function printLink(session: Session, made: LinkView): void {
  session.print(made, [made.link]);
  warn(`This link signs in whoever opens it, once, until ${minuteOf(made.link_expires_at)}.`);
}

/** The route of the person with this email or id. */
async function pathOf(session: Session, reference: string): Promise<string> {
  if (!reference.includes('@')) return `people/${encodeURIComponent(reference)}`;
  const [person, namesake] = await session.api.list<PersonView>(
    session.route('people', { email: reference }),
    2,
  );
  if (namesake) throw cliErrors.email_ambiguous(reference);
  if (!person) throw cliErrors.name_unknown('person', reference);
  return `people/${person.id}`;
}
