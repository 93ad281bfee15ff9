import { dumpErrors, loadIrreversibly, readManifest, type RestoreContext } from '../../sdk/index.js';
import { clientOf, identifier, type Client } from './client.js';
import type { MysqlConfig } from './config.js';
import { DUMP } from './dump.js';
import { errors } from './errors.js';
import { Grants } from './grants.js';

const TO_LOAD = ['DROP', 'CREATE', 'INSERT', 'ALTER', 'LOCK TABLES'];

/** Drops the snapshot's databases and loads them again. The server commits each definition, so there is no rollback. */
export async function restore(context: RestoreContext<MysqlConfig>): Promise<void> {
  const { databases } = await readManifest(context, context.config.databases);
  const client = await clientOf(context);
  const grants = await Grants.of(client);
  for (const database of databases) {
    grants.demandFullView(database);
    // A user that may drop but not load would leave nothing.
    const missing = TO_LOAD.filter((privilege) => !grants.has(privilege, database));
    if (missing.length > 0) throw errors.cannot_load(missing, database);
  }
  if (!context.overwrite) await demandEmpty(databases, client);

  await loadIrreversibly(context, DUMP, async (dump) => {
    const drops = databases.map((database) => `DROP DATABASE IF EXISTS ${identifier(database)};`);
    await client.run(['SET foreign_key_checks = 0;', ...drops].join('\n'));
    await client.run(dump);
  });
}

async function demandEmpty(databases: string[], client: Client): Promise<void> {
  const rows = await client.select<[name: string, foldsCase: number]>(
    'name, @@lower_case_table_names',
    `FROM (SELECT table_schema AS name FROM information_schema.tables
           UNION ALL SELECT routine_schema FROM information_schema.routines
           UNION ALL SELECT event_schema FROM information_schema.events) AS objects`,
  );
  const foldsCase = rows.some(([, folds]) => folds > 0);
  const keyOf = (name: string): string => (foldsCase ? name.toLowerCase() : name);
  const occupied = new Set(rows.map(([name]) => keyOf(name)));
  const found = databases.find((database) => occupied.has(keyOf(database)));
  if (found !== undefined) throw dumpErrors.database_not_empty(found);
}
