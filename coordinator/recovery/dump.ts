import { createWriteStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ClientSession, Db } from 'mongodb';
import { MIB } from '../../shared/sizes.js';
import { collectionsOf, type Collections } from '../database/collections.js';
import { SCHEMA_VERSION } from '../database/migrations.js';
import { prefixOf } from '../repositories/managed.js';
import { DEVICES_FILE, fileOf, MANIFEST_FILE, type Manifest } from './copy-format.js';

/** Large, short-lived, and of no use to a recovery. */
const LEFT_OUT: (keyof Collections)[] = ['job_logs'];

export async function collectionNames(database: Db): Promise<string[]> {
  const all = await database.listCollections({ type: 'collection' }, { nameOnly: true }).toArray();
  return all.map(({ name }) => name).filter((name) => !name.startsWith('system.'));
}

/**
 * Writes the whole database, as it was at one instant, into `folder`, and gives the files' names.
 * MongoDB keeps an instant readable for five minutes, so this must not wait for uploads.
 */
export async function dumpDatabase({ client, databaseName }: Db, folder: string): Promise<string[]> {
  // Without our usual read concern, which would take the place of the session's.
  const database = client.db(databaseName);
  const session = client.startSession({ snapshot: true });
  const files = [MANIFEST_FILE];
  const write = async (name: string, pieces: AsyncIterable<unknown>): Promise<boolean> => {
    const file = createWriteStream(join(folder, name), { highWaterMark: MIB });
    await pipeline(pieces, file);
    if (file.bytesWritten > 0) files.push(name);
    return file.bytesWritten > 0;
  };

  try {
    await write(DEVICES_FILE, deviceLines(database, session));
    const manifest: Manifest = { version: 1, schema_version: SCHEMA_VERSION, collections: [] };
    // Listed after the first read has fixed the instant, so that none which existed then is missed.
    for (const name of await collectionNames(database)) {
      if (LEFT_OUT.some((each) => each === name)) continue;
      const documents = database.collection(name).find({}, { session, raw: true, sort: { _id: 1 } });
      if (await write(fileOf(name), documents)) manifest.collections.push(name);
    }
    await writeFile(join(folder, MANIFEST_FILE), JSON.stringify(manifest));
    return files;
  } finally {
    await session.endSession();
  }
}

/** Tells someone who has only restic which prefix is whose. */
async function* deviceLines(database: Db, session: ClientSession): AsyncGenerator<string> {
  const { tenants, devices } = collectionsOf(database);
  const options = { session, projection: { name: 1, tenant_id: 1 }, sort: { _id: 1 as const } };
  const customers = new Map((await tenants.find({}, options).toArray()).map(({ _id, name }) => [_id, name]));
  for await (const { _id: device_id, tenant_id, name } of devices.find({}, options)) {
    const prefix = prefixOf({ tenant_id, device_id });
    yield `${JSON.stringify({ customer: customers.get(tenant_id), device: name, prefix })}\n`;
  }
}
