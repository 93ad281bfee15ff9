import { text } from 'node:stream/consumers';
import { dumpErrors, messageOf, readManifest, type RestoreContext } from '../../sdk/index.js';
import { clientOf, connectionTo, identifier, literal, type Client } from './client.js';
import type { PostgresConfig } from './config.js';
import { definitionOf } from './definition.js';
import { dumpNameOf, GLOBALS, workNameOf } from './names.js';
import { missingRoles } from './roles.js';

/** Lower ids belong to what a new database comes with. */
const FIRST_USER_OID = 16_384;
const ANY_OBJECT = `${['pg_class', 'pg_proc', 'pg_type', 'pg_namespace']
  .map((table) => `SELECT 1 FROM ${table} WHERE oid >= ${FIRST_USER_OID} UNION ALL`)
  .join(' ')} SELECT 1 FROM pg_largeobject_metadata LIMIT 1`;

/** Has the server run the text of an SQL expression. psql never reads it, so a snapshot cannot give psql commands. */
const execute = (expression: string): string => `SELECT ${expression} \\gexec\n`;

/** Loads each database under another name, and then puts them all in place in one transaction. */
export async function restore(context: RestoreContext<PostgresConfig>): Promise<void> {
  const { databases } = await readManifest(context, context.config.databases);
  await new Restoration(context, await clientOf(context), databases).run();
}

class Restoration {
  /** The database to give orders from. It cannot be one that is renamed. */
  private readonly home: string;

  constructor(
    private readonly context: RestoreContext<PostgresConfig>,
    private readonly client: Client,
    private readonly databases: string[],
  ) {
    this.home = databases.includes('postgres') ? 'template1' : 'postgres';
  }

  async run(): Promise<void> {
    await this.replaceable();
    // A restore that was killed could not clear up.
    await this.dropWorkDatabases();
    try {
      await this.createMissingRoles();
      const properties: string[] = [];
      for (const database of this.databases) properties.push(await this.load(database));
      await this.swap(properties);
    } finally {
      await this.dropWorkDatabases().catch((error: unknown) =>
        this.context.warn(
          `Databases named bkp_restoring_… or bkp_replaced_… may be left, until the next restore: ${messageOf(error)}`,
        ),
      );
    }
  }

  /** Those of the databases that the server has. Throws if one may not be replaced. */
  private async replaceable(): Promise<string[]> {
    const all = new Set(await this.client.column(this.home, 'SELECT datname FROM pg_database'));
    const existing = this.databases.filter((database) => all.has(database));
    for (const database of this.context.overwrite ? [] : existing) {
      if ((await this.client.column(database, ANY_OBJECT)).length > 0)
        throw dumpErrors.database_not_empty(database);
    }
    return existing;
  }

  private async createMissingRoles(): Promise<void> {
    const globals = await text(await this.context.snapshot.open(GLOBALS));
    const existing = await this.client.column(this.home, 'SELECT rolname FROM pg_roles');
    const { names, sql } = missingRoles(globals, new Set(existing.map(identifier)));
    if (names.length === 0) return;
    await this.client.run(this.home, execute(literal(sql)));
    this.context.warn(
      `The server lacked these roles, which are back as they were saved: ${names.join(', ')}.`,
    );
  }

  /** Gives the database's properties, which have to wait for its real name. */
  private async load(database: string): Promise<string> {
    const { config, exec, snapshot } = this.context;
    const name = workNameOf(database, 'restoring');
    const { clauses, properties } = await definitionOf(database, this.client, this.context);
    await this.client.run(this.home, execute(`'CREATE DATABASE ${name} ' || ${clauses}`));
    await exec(
      [config.restore_program, '--no-password', '--exit-on-error', `--dbname=${connectionTo(name)}`],
      {
        ...this.client.options,
        input: await snapshot.open(dumpNameOf(database)),
      },
    );
    return properties;
  }

  private async swap(properties: string[]): Promise<void> {
    const rename = (from: string, to: string): string =>
      `ALTER DATABASE ${identifier(from)} RENAME TO ${identifier(to)};`;
    // In one message to the server, which leaves a client no time to connect again in between.
    const setAside = (database: string): string =>
      `SELECT pg_stat_clear_snapshot();
       SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE datname = ${literal(database)} AND backend_type = 'client backend';
       ${rename(database, workNameOf(database, 'replaced'))}`;
    const renames = [
      ...(await this.replaceable()).map(setAside),
      ...this.databases.map((database) => rename(workNameOf(database, 'restoring'), database)),
    ];
    const steps = [literal(renames.join('\n')), ...properties].map(execute);
    await this.client.run(this.home, `BEGIN;\n${steps.join('')}COMMIT;`);
  }

  private async dropWorkDatabases(): Promise<void> {
    const names = this.databases.flatMap((each) => [
      workNameOf(each, 'restoring'),
      workNameOf(each, 'replaced'),
    ]);
    const script = names.map(
      (name) =>
        `SELECT 'ALTER DATABASE ${name} IS_TEMPLATE false', 'DROP DATABASE ${name} WITH (FORCE)'
         FROM pg_database WHERE datname = '${name}' AND datconnlimit <> -2 \\gexec
         DROP DATABASE IF EXISTS ${name};`,
    );
    await this.client.run(this.home, script.join('\n'));
  }
}
