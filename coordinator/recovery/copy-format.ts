import { BSON, type Document } from 'mongodb';
import { z } from 'zod';
import { buffer } from 'node:stream/consumers';
import { readContent } from '../../shared/browse/content.js';
import { messageOf } from '../../shared/coded-error.js';
import { errors as engineErrors } from '../../shared/errors.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import { CONFIG_KEY, type Id } from '../../shared/repository/layout.js';
import type { Repository } from '../../shared/repository/repository.js';
import { nodesIn } from '../../shared/repository/tree.js';
import { SCHEMA_VERSION } from '../database/migrations.js';
import { errors } from '../errors.js';

// A copy is a snapshot of a manifest, a list of the devices for people, and one file per collection, as mongodump writes it.

export const MANIFEST_FILE = 'manifest.json';
export const DEVICES_FILE = 'devices.jsonl';

const manifestSchema = z.object({
  version: z.literal(1),
  schema_version: z.int(),
  /** Those that are not empty. */
  collections: z.array(z.string()),
});

export type Manifest = z.infer<typeof manifestSchema>;

export function fileOf(collection: string): string {
  return `${encodeURIComponent(collection)}.bson`;
}

export interface Copy {
  collections: string[];
  /** With their exact types, a few megabytes at a time. */
  batches(collection: string): AsyncIterable<Document[]>;
}

/** Reads and checks every byte first, so a copy that opens is whole. */
export async function openCopy(repository: Repository, tree: Id): Promise<Copy> {
  const reader = await BlobReader.open(repository);
  const nodes = [...nodesIn(await reader.readTree(tree))];
  async function* read(name: string): AsyncGenerator<Buffer> {
    const node = nodes.find((each) => each.name === name);
    if (!node) throw errors.format_unknown('The copy of the database');
    try {
      yield* readContent(reader, node.content ?? []);
    } catch (error) {
      // Storage that is out of reach is no fault of the copy's.
      await repository.storage.read(CONFIG_KEY);
      throw engineErrors.data_damaged(name, messageOf(error));
    }
  }

  const manifest = manifestSchema.safeParse(JSON.parse((await buffer(read(MANIFEST_FILE))).toString())).data;
  if (!manifest) throw errors.format_unknown('The copy of the database');
  const { schema_version, collections } = manifest;
  if (schema_version > SCHEMA_VERSION) throw errors.database_too_new(schema_version, SCHEMA_VERSION);
  for (const collection of collections) for await (const piece of read(fileOf(collection))) void piece;
  return { collections, batches: (collection) => documentsIn(read(fileOf(collection))) };
}

/** Each document starts with its length. */
async function* documentsIn(pieces: AsyncIterable<Buffer>): AsyncGenerator<Document[]> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const piece of pieces) {
    rest = Buffer.concat([rest, piece]);
    const batch: Document[] = [];
    while (rest.length >= 4 && rest.readInt32LE() <= rest.length) {
      const length = rest.readInt32LE();
      batch.push(BSON.deserialize(rest.subarray(0, length), { promoteValues: false }));
      rest = rest.subarray(length);
    }
    if (batch.length > 0) yield batch;
  }
  if (rest.length > 0) throw errors.format_unknown('The copy of the database');
}
