import {
  catalogue,
  dumpErrors,
  loadIrreversibly,
  readManifest,
  type RestoreContext,
} from '../../sdk/index.js';
import type { MongodbConfig } from './config.js';
import { DUMP } from './dump.js';
import { Server } from './server.js';

const errors = catalogue(
  {
    not_primary: () => 'The server is not the primary of its replica set, so it takes no restore.',
  },
  { permanent: true },
);

/** Drops the snapshot's databases and loads them again. MongoDB has no way to roll that back. */
export async function restore(context: RestoreContext<MongodbConfig>): Promise<void> {
  const { config, exec, overwrite, warn } = context;
  const named = config.database === undefined ? undefined : [config.database];
  const { databases, consistent } = await readManifest(context, named);
  const server = await Server.of(context);
  const hello = await server.ask((client) => client.db('admin').command({ hello: 1 }));
  if (!hello.isWritablePrimary) throw errors.not_primary();
  for (const database of overwrite ? [] : databases) {
    if ((await server.collectionsOf(database)).length > 0) throw dumpErrors.database_not_empty(database);
  }

  const command = [
    config.restore_program,
    ...server.flags,
    '--archive',
    // A collection may hold documents that are older than its rules.
    '--bypassDocumentValidation',
    ...(consistent ? ['--oplogReplay'] : []),
  ] as const;
  // Nothing is dropped until the program is known to be there, to log in and to read this archive.
  await exec([...command, '--dryRun'], { ...server.options, input: await context.snapshot.open(DUMP) });

  await loadIrreversibly(context, DUMP, async (input) => {
    // Its own --drop would keep newer collections, and replace the server's users.
    for (const database of databases) await server.ask((client) => client.db(database).dropDatabase());
    const { stderr } = await exec(command, { ...server.options, input });
    // It succeeds in spite of duplicate keys. A dump can hold a document twice, and its oplog then settles which stays.
    const refused = /([1-9]\d*) document\(s\) failed to restore/.exec(stderr)?.[1];
    if (refused !== undefined)
      warn(`mongorestore passed over ${refused} documents whose key was there already.`);
  });
}
