import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { catalogue, type RestoreContext } from '../../sdk/index.js';
import { literal, type Client } from './client.js';
import type { PostgresConfig } from './config.js';
import { dumpNameOf } from './names.js';

const ENTRY_OF_DATABASE = /^\d+; \d+ \d+ (?:DATABASE|(?:ACL|COMMENT|SECURITY LABEL) - DATABASE) /;
const CREATION = /^CREATE DATABASE (?:(?:"[^"]*")+|\S+) (WITH .*);$/m;
const ENCODING = /^SET client_encoding = '(\w+)';$/m;
const PSQL_COMMAND = /^\\(?:connect|encoding|restrict|unrestrict) .*$/gm;

const errors = catalogue(
  {
    definition_missing: (name: string) =>
      `${name} does not say how to create its database. Restore to files instead.`,
  },
  { permanent: true },
);

/** What a dump says of the database itself, as SQL expressions that give text. */
export interface Definition {
  /** The end of its CREATE DATABASE: the encoding, the locale and the tablespace. */
  clauses: string;
  /** The statements for its owner, rights, comment and settings. They use its real name. */
  properties: string;
}

/** pg_restore can create a database only under its real name, so its script for that is taken apart. */
export async function definitionOf(
  database: string,
  client: Client,
  { config, exec, snapshot, privateFile }: RestoreContext<PostgresConfig>,
): Promise<Definition> {
  const name = dumpNameOf(database);
  async function* print(...flags: string[]): AsyncGenerator<Buffer> {
    const input = await snapshot.open(name);
    yield* exec.stream([config.restore_program, '--create', ...flags], { ...client.options, input });
  }

  const entries: string[] = [];
  for await (const line of createInterface(Readable.from(print('--list')))) {
    if (ENTRY_OF_DATABASE.test(line)) entries.push(line);
  }
  const list = privateFile('entries', entries.join('\n'));
  // The script is in the database's own encoding. Latin-1 carries its bytes through unchanged.
  const script = (await buffer(print('--schema-only', `--use-list=${list}`, '--file=-'))).toString('latin1');
  const [clauses, encoding] = [CREATION.exec(script)?.[1], ENCODING.exec(script)?.[1]];
  if (!clauses || !encoding) throw errors.definition_missing(name);

  const expressionOf = (text: string): string => literal(Buffer.from(text, 'latin1'), encoding);
  const properties = script
    .replace(CREATION, '')
    .replace(PSQL_COMMAND, '')
    .replace(new RegExp(ENCODING, 'gm'), '');
  return { clauses: expressionOf(clauses), properties: expressionOf(properties) };
}
