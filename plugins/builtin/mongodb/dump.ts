import { catalogue, dumpErrors, manifestStream, type Content, type StepContext } from '../../sdk/index.js';
import type { MongodbConfig } from './config.js';
import { Server } from './server.js';

export const DUMP = 'dump.archive';

const errors = catalogue(
  {
    oplog_missing: () =>
      'The server is not a member of a replica set, so it has no oplog, and writes during a dump would tear it. ' +
      'Make it a replica set of one member, or set allow_inconsistent.',
  },
  { permanent: true },
);

/** mongodump reads documents as they change. Only the oplog, saved with them and replayed, makes that one moment. */
export async function dump(context: StepContext<MongodbConfig>): Promise<Content> {
  const { config, exec } = context;
  const { database } = config;
  const server = await Server.of(context);
  const hello = await server.ask((client) => client.db('admin').command({ hello: 1 }));
  const consistent = database === undefined && hello.setName !== undefined;
  if (!consistent && !config.allow_inconsistent) throw errors.oplog_missing();

  // To mongodump, a database that is not there is an empty one.
  if (database !== undefined && (await server.collectionsOf(database)).length === 0) {
    throw dumpErrors.database_missing(database);
  }
  const list = async (): Promise<string[]> => (database === undefined ? server.databases() : [database]);
  const before = await list();
  if (before.length === 0) throw dumpErrors.no_databases();

  const flags = [
    '--archive',
    // Collections that are read at once are interleaved by chance, and then nothing deduplicates.
    '--numParallelCollections=1',
    ...(consistent ? ['--oplog'] : []),
    ...(database === undefined ? [] : [`--db=${database}`]),
  ];
  return {
    streams: [
      { name: DUMP, data: exec.stream([config.dump_program, ...server.flags, ...flags], server.options) },
      // The oplog also brings the databases that were created meanwhile.
      manifestStream(async () => ({ databases: [...new Set([...before, ...(await list())])], consistent })),
    ],
  };
}
