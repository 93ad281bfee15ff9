import { dumpErrors, manifestStream, type Content, type StepContext } from '../../sdk/index.js';
import { clientOf, connectionTo, type Client } from './client.js';
import type { PostgresConfig } from './config.js';
import { dumpNameOf, GLOBALS, isWorkName } from './names.js';

type Context = StepContext<PostgresConfig>;

const DUMP_FLAGS = [
  '--no-password',
  '--format=custom',
  '--compress=0',
  // A backup that queues behind a migration for ever holds its own locks as long.
  '--lock-wait-timeout=600000',
];

/** The roles, and each database in one transaction of its own. */
export async function dump(context: Context): Promise<Content> {
  const { config, exec, warn } = context;
  const client = await clientOf(context);
  const databases = config.databases ? [...new Set(config.databases)] : await allDatabases(client, context);
  const [first] = databases;
  if (first === undefined) throw dumpErrors.no_databases();

  const options = { ...client.options, onStderr: warn };
  const globalsFlags = ['--no-password', '--globals-only', '--quote-all-identifiers', '--encoding=UTF8'];
  if (!(await savesPasswords(client, first, context))) globalsFlags.push('--no-role-passwords');
  return {
    streams: [
      ...databases.map((database) => ({
        name: dumpNameOf(database),
        data: exec.stream(
          [config.dump_program, ...DUMP_FLAGS, `--dbname=${connectionTo(database)}`],
          options,
        ),
      })),
      // After the databases, so that it has the owner of everything in them.
      {
        name: GLOBALS,
        data: exec.stream(
          [config.globals_program, ...globalsFlags, `--database=${connectionTo(first)}`],
          options,
        ),
      },
      manifestStream(() => ({ databases, consistent: true })),
    ],
  };
}

async function allDatabases(client: Client, { warn }: Context): Promise<string[]> {
  // A limit of -2 marks what an interrupted DROP DATABASE left.
  const found = await client.column<[name: string, isOpen: boolean]>(
    'postgres',
    `SELECT json_build_array(datname, datallowconn) FROM pg_database
     WHERE datname NOT IN ('template0', 'template1') AND datconnlimit <> -2 ORDER BY datname`,
  );
  for (const [name, isOpen] of found) {
    if (!isOpen) warn(`The database ${JSON.stringify(name)} allows no connections, so it is not saved.`);
  }
  return found.filter(([name, isOpen]) => isOpen && !isWorkName(name)).map(([name]) => name);
}

async function savesPasswords(client: Client, database: string, { config, warn }: Context): Promise<boolean> {
  if (!config.role_passwords) return false;
  const [may = false] = await client.column<boolean>(
    database,
    "SELECT has_table_privilege('pg_authid', 'SELECT')",
  );
  if (!may) {
    warn(
      'The roles are saved without their passwords, which this user may not read. To accept that, set role_passwords to false.',
    );
  }
  return may;
}
