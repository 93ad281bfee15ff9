import { catalogue, dumpErrors, manifestStream, type Content, type StepContext } from '../../sdk/index.js';
import { clientOf, connectionTo, type Client } from './client.js';
import type { PostgresConfig } from './config.js';
import { dumpNameOf, GLOBALS, isWorkName } from './names.js';

type Context = StepContext<PostgresConfig>;

const errors = catalogue(
  {
    database_closed: (name: string) =>
      `The database ${JSON.stringify(name)} allows no connections, so it cannot be saved. ` +
      'To leave it out, list the others in "databases". To save it, set its ALLOW_CONNECTIONS to true.',
    role_passwords_unreadable: () =>
      "This user may not read the roles' passwords. To leave them out, set role_passwords to false.",
  },
  { permanent: true },
);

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
  const databases = config.databases ? [...new Set(config.databases)] : await allDatabases(client);
  const [first] = databases;
  if (first === undefined) throw dumpErrors.no_databases();

  const options = { ...client.options, onStderr: warn };
  const globalsFlags = ['--no-password', '--globals-only', '--quote-all-identifiers', '--encoding=UTF8'];
  if (config.role_passwords) await demandPasswords(client, first);
  else globalsFlags.push('--no-role-passwords');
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

async function allDatabases(client: Client): Promise<string[]> {
  // A limit of -2 marks what an interrupted DROP DATABASE left.
  const found = await client.column<[name: string, isOpen: boolean]>(
    'postgres',
    `SELECT json_build_array(datname, datallowconn) FROM pg_database
     WHERE datname NOT IN ('template0', 'template1') AND datconnlimit <> -2 ORDER BY datname`,
  );
  const wanted = found.filter(([name]) => !isWorkName(name));
  const closed = wanted.find(([, isOpen]) => !isOpen);
  if (closed) throw errors.database_closed(closed[0]);
  return wanted.map(([name]) => name);
}

async function demandPasswords(client: Client, database: string): Promise<void> {
  const [may] = await client.column<boolean>(database, "SELECT has_table_privilege('pg_authid', 'SELECT')");
  if (!may) throw errors.role_passwords_unreadable();
}
