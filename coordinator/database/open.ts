import { MongoClient, type Db } from 'mongodb';
import { SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { Logger } from '../../shared/log.js';
import { errors } from '../errors.js';
import type { Settings } from '../settings.js';
import type { Teardown } from '../teardown.js';
import { collectionsOf, type Collections } from './collections.js';
import { migrate } from './migrations.js';
import { startPrivateMongod } from './mongod/start.js';

const DEFAULT_DATABASE = 'bkp';

/** Connects to the operator's MongoDB, or else to a private one, and brings the schema up to date. */
export async function openDatabase(
  settings: Pick<Settings, 'stateDir' | 'mongoUrl' | 'mongod'>,
  log: Logger,
  teardown: Teardown,
): Promise<Collections> {
  const database = await connectDatabase(await locateDatabase(settings, log, teardown));
  teardown.add(() => database.client.close());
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
  return (await connect(url)).db(namesDatabase ? undefined : DEFAULT_DATABASE);
}

async function connect(url: string): Promise<MongoClient> {
  try {
    return await MongoClient.connect(url, {
      appName: 'bkp-coordinator',
      // Fencing holds only if no acknowledged write is rolled back, and no read comes from a secondary.
      writeConcern: { w: 'majority' },
      readPreference: 'primary',
      serverSelectionTimeoutMS: 15 * SECOND,
    });
  } catch (error) {
    throw errors.database_unreachable(messageOf(error).replaceAll(url, 'BKP_MONGO_URL'));
  }
}
