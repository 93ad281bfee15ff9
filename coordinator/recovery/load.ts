import type { Context } from '../context.js';
import type { Singleton } from '../database/collections.js';
import { migrate } from '../database/migrations.js';
import { readSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import type { Copy } from './copy-format.js';
import { collectionNames } from './dump.js';

/** What a database holds before a coordinator has run on it. A copy does not replace these. */
const SCAFFOLDING: Singleton['_id'][] = ['schema_version', 'master_key_fingerprint', 'recovering'];

/** Only a database that is empty, or that an unfinished recovery left, may be overwritten. */
export async function refuseIfInUse({ db }: Context): Promise<void> {
  if (await readSingleton(db, 'recovering')) return;
  const database = db.singletons.db;
  for (const name of await collectionNames(database)) {
    const content = name === db.singletons.collectionName ? { _id: { $nin: SCAFFOLDING } } : {};
    if (await database.collection<Singleton>(name).findOne(content)) throw errors.database_in_use();
  }
}

export async function emptyDatabase({ db }: Context): Promise<void> {
  const database = db.singletons.db;
  for (const name of await collectionNames(database)) {
    if (name !== db.singletons.collectionName) await database.dropCollection(name);
  }
  await db.singletons.deleteMany({ _id: { $nin: SCAFFOLDING } });
}

/** Fills an emptied database, and brings it to this release's schema. */
export async function loadCopy({ db }: Context, copy: Copy | undefined): Promise<void> {
  for (const name of copy?.collections ?? []) {
    const isSingletons = name === db.singletons.collectionName;
    for await (const batch of copy!.batches(name)) {
      const wanted = batch.filter(
        ({ _id }) => !isSingletons || !SCAFFOLDING.includes(_id as Singleton['_id']),
      );
      if (wanted.length > 0) await db.singletons.db.collection(name).insertMany(wanted);
    }
  }
  // A copy holds no indexes, and every migration is safe to run again.
  await db.singletons.updateOne({ _id: 'schema_version' }, { $set: { value: 0 } });
  await migrate(db);
}
