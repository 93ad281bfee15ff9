import { MongoClient, type Db, type MongoClientOptions } from 'mongodb';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { Logger } from '../../shared/log.js';
import { errors } from '../errors.js';
import type { Settings } from '../settings.js';
import type { Teardown } from '../teardown.js';
import { collectionsOf, type Collections } from './collections.js';
import { migrate } from './migrations.js';
import { startPrivateMongod } from './mongod/start.js';
import { SettledReads } from './settled-reads.js';

const DEFAULT_DATABASE = 'bkp';

/** These win over the URL's. By the driver's defaults, a call to a primary that went silent takes 40 s or never ends. */
const OPTIONS: MongoClientOptions = {
  appName: 'bkp-coordinator',
  // Fencing holds only if no acknowledged write is rolled back, and no read comes from a secondary.
  w: 'majority',
  journal: true,
  wtimeoutMS: MINUTE,
  readPreference: 'primary',
  serverSelectionTimeoutMS: 15 * SECOND,
  // A member that is silent for the sum of these two is given up, and its calls are repeated on the next primary.
  heartbeatFrequencyMS: 3 * SECOND,
  connectTimeoutMS: 5 * SECOND,
  // For one connection that is lost in silence.
  socketTimeoutMS: 2 * MINUTE,
};

/** Connects to the operator's MongoDB, or else to a private one, and brings the schema up to date. */
export async function openDatabase(
  settings: Pick<Settings, 'stateDir' | 'mongoUrl' | 'mongod'>,
  log: Logger,
  teardown: Teardown,
): Promise<Collections> {
  const database = await connectDatabase(await locateDatabase(settings, log, teardown));
  teardown.add(() => database.client.close());
  // A lone server has no change streams, so no job would reach its agent.
  const hello = await database.command({ hello: 1 });
  if (!('setName' in hello || 'msg' in hello)) throw errors.database_not_replica_set();
  const db = collectionsOf(database);
  await migrate(db);
  return db;
}

/** The URL of the operator's MongoDB, or else of a private one, which it starts. */
export async function locateDatabase(
  settings: Pick<Settings, 'stateDir' | 'mongoUrl' | 'mongod'>,
  log: Logger,
  teardown: Teardown,
): Promise<string> {
  return settings.mongoUrl ?? startPrivateMongod(settings, log, teardown);
}

export async function connectDatabase(url: string): Promise<Db> {
  // The driver's own default is a database named "test".
  const namesDatabase = /^[^/]+\/\/[^/]+\/[^?]/.test(url);
  try {
    const client = new MongoClient(url, OPTIONS);
    const readConcern = new SettledReads(client);
    await client.connect();
    return client.db(namesDatabase ? undefined : DEFAULT_DATABASE, { readConcern });
  } catch (error) {
    throw errors.database_unreachable(messageOf(error).replaceAll(url, 'BKP_MONGO_URL'));
  }
}
