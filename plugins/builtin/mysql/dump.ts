import {
  dumpErrors,
  manifestStream,
  type Content,
  type NamedStream,
  type StepContext,
} from '../../sdk/index.js';
import { accountsScript } from './accounts.js';
import { clientOf, flavourOf, type Client } from './client.js';
import { SYSTEM_DATABASES, type MysqlConfig } from './config.js';
import { errors } from './errors.js';
import { Grants } from './grants.js';

type Context = StepContext<MysqlConfig>;

export const DUMP = 'databases.sql';

const TABLES_NAMED = 5;
const DUMP_FLAGS = [
  '--routines',
  '--events',
  '--triggers',
  '--hex-blob',
  '--no-tablespaces',
  '--skip-dump-date',
  // With many rows to a statement, one new row moves the end of every later one, and nothing deduplicates.
  '--skip-extended-insert',
  // One commit for each table keeps those small statements quick to load.
  '--no-autocommit',
];
/** A dump that sets the transaction ids loads only into a server that never had any. */
const MYSQL_FLAGS = ['--set-gtid-purged=OFF', '--skip-column-statistics'];

/** All the databases in one dump, so that they show the same moment. */
export async function dump(context: Context): Promise<Content> {
  const { config, exec, warn } = context;
  const client = await clientOf(context);
  const server = flavourOf((await client.run('SELECT VERSION();')).join());
  const { flavour, command } = await client.commandOf(config.dump_program);
  if (flavour !== server) throw errors.wrong_tools(config.dump_program, server);

  const grants = await Grants.of(client);
  const databases = await databasesOf(client, grants, config);
  const flags = [
    ...DUMP_FLAGS,
    ...(server === 'MySQL' ? MYSQL_FLAGS : []),
    await isolationOf(databases, client, context),
  ];
  const streams: NamedStream[] = [
    {
      name: DUMP,
      data: exec.stream([...command, ...flags, '--databases', '--', ...databases], {
        ...client.options,
        onStderr: warn,
      }),
    },
    manifestStream(() => ({ databases, consistent: true })),
  ];
  if (!config.accounts) return { streams };
  if (!grants.has('SELECT', 'mysql')) throw errors.accounts_unreadable();
  return { streams: [...streams, { name: 'accounts.sql', data: accountsScript(client, server) }] };
}

async function databasesOf(client: Client, grants: Grants, config: MysqlConfig): Promise<string[]> {
  const rows = await client.select<[string]>(
    'schema_name',
    'FROM information_schema.schemata ORDER BY schema_name',
  );
  const all = rows.flat().filter((name) => !SYSTEM_DATABASES.includes(name) && !name.startsWith('#mysql50#'));
  if (!config.databases) {
    grants.demandFullView();
    if (all.length === 0) throw dumpErrors.no_databases();
    return all;
  }
  for (const database of config.databases) {
    if (!all.includes(database)) throw dumpErrors.database_missing(database);
    grants.demandFullView(database);
  }
  return [...new Set(config.databases)];
}

/** The flag that holds the databases still. A transaction does nothing for a table whose engine has none. */
async function isolationOf(databases: string[], client: Client, { config, log }: Context): Promise<string> {
  const rows = await client.select<[string, string]>(
    'table_schema, table_name',
    `FROM information_schema.tables JOIN information_schema.engines USING (engine)
     WHERE transactions <> 'YES' AND table_type <> 'SEQUENCE'
       AND table_schema NOT IN ('${SYSTEM_DATABASES.join("', '")}')`,
  );
  const dumped = new Set(databases);
  const tables = rows
    .filter(([database]) => dumped.has(database))
    .slice(0, TABLES_NAMED)
    .map((row) => row.join('.'));
  if (tables.length === 0) return '--single-transaction';
  if (config.non_transactional_tables === 'fail') throw errors.non_transactional_tables(tables);
  log.info(`Writers wait during the dump, since tables such as ${tables.join(', ')} have no transactions.`);
  // The first locks one database at a time, the second the whole server.
  return databases.length === 1 ? '--lock-tables' : '--lock-all-tables';
}
