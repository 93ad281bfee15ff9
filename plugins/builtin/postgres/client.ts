import { loginOf, type ExecOptions, type StepContext } from '../../sdk/index.js';
import type { PostgresConfig } from './config.js';

const SSL_MODES = { verify: 'verify-full', unverified: 'require', off: 'disable' };

export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** An expression for this text. In hex, neither the server nor psql can find a quote or a command in it. */
export const literal = (text: string | Buffer, encoding = 'UTF8'): string =>
  `pg_catalog.convert_from(pg_catalog.decode('${Buffer.from(text).toString('hex')}', 'hex'), '${encoding}')`;

/** The tools take a bare name with "=" in it for a connection string, so it goes in one, as a quoted value. */
export const connectionTo = (database: string): string => `dbname='${database.replace(/['\\]/g, '\\$&')}'`;

export interface Client {
  /** For any of PostgreSQL's programs. They say where to connect, and as whom. */
  options: ExecOptions;
  /** Runs a psql script of our own making, and stops at its first error. */
  run: (database: string, script: string) => Promise<string>;
  /** The one column of a query's rows. */
  column: <Value = string>(database: string, query: string) => Promise<Value[]>;
}

export async function clientOf(context: StepContext<PostgresConfig>): Promise<Client> {
  const { config, exec, privateFile } = context;
  const { password, tls, caFile } = await loginOf(context);
  const options: ExecOptions = {
    install: 'postgresql-client, at least as new as the server',
    timeoutSeconds: config.timeout_seconds,
    env: {
      PGHOST: config.host,
      PGPORT: String(config.port),
      PGUSER: config.user,
      PGPASSFILE: privateFile('pgpass', password ? `*:*:*:*:${password.replace(/[:\\]/g, '\\$&')}\n` : ''),
      PGSSLMODE: SSL_MODES[tls],
      PGSSLROOTCERT: caFile,
      PGCONNECT_TIMEOUT: '30',
      PGAPPNAME: 'bkp',
      // Inherited, these would win over the settings, or change what is dumped.
      PGHOSTADDR: undefined,
      PGSERVICE: undefined,
      PGPASSWORD: undefined,
      PGOPTIONS: undefined,
      PGCLIENTENCODING: undefined,
    },
  };

  async function run(database: string, script: string): Promise<string> {
    const flags = [
      '--no-psqlrc',
      '--no-password',
      '--quiet',
      '--tuples-only',
      '--no-align',
      '--set=ON_ERROR_STOP=1',
    ];
    // An empty search path keeps the database's owner from standing in for a system table or function.
    const input = `SET client_encoding = 'UTF8'; SET search_path = ''; SET statement_timeout = 0;\n${script}\n`;
    const command = [config.client_program, ...flags, `--dbname=${connectionTo(database)}`] as const;
    return (await exec(command, { ...options, input })).stdout;
  }

  async function column<Value>(database: string, query: string): Promise<Value[]> {
    return JSON.parse(await run(database, `SELECT array_to_json(ARRAY(${query}));`)) as Value[];
  }

  return { options, run, column };
}
