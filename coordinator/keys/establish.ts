import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { hasCode, messageOf } from '../../shared/coded-error.js';
import { makeFolderDurably } from '../../shared/filesystem/publish.js';
import { FLEET_MARKER } from '../../shared/storage/key.js';
import type { Storage } from '../../shared/storage/storage.js';
import type { Context } from '../context.js';
import { establishSingleton, readSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import type { Settings } from '../settings.js';
import { MasterKey } from './master-key.js';
import { createSecretFile, readSecretFile } from './secret-file.js';

const markerSchema = z.object({
  version: z.literal(1),
  master_key_fingerprint: z.string(),
  /** Tells two storages of one key apart. */
  id: z.string().default(''),
});

type KeySettings = Pick<Settings, 'stateDir' | 'masterKey' | 'masterKeyFile'>;

export async function makeStateDir(stateDir: string): Promise<void> {
  await makeFolderDurably(stateDir).catch((error: unknown) => {
    throw errors.settings_invalid(`BKP_STATE_DIR: ${messageOf(error)}`);
  });
}

/** The key that the operator gave. None is made. */
export async function requireMasterKey(settings: KeySettings): Promise<MasterKey> {
  const { path, text } = await findKey(settings);
  if (text === undefined) throw errors.master_key_missing('Every backup', path);
  return new MasterKey(text);
}

async function findKey(settings: KeySettings): Promise<{ path: string; text: string | undefined }> {
  const path = settings.masterKeyFile ?? join(settings.stateDir, 'master.key');
  const text = settings.masterKey ?? (await readSecretFile(path));
  if (text === undefined && settings.masterKeyFile) throw errors.secret_unreadable(path, 'it does not exist');
  return { path, text };
}

/**
 * Loads the master key, or makes it on a first start, and binds the database and the storage to it.
 * Nothing is written anywhere until both have been found to be either new or this key's.
 */
export async function establishMasterKey(
  { db, log }: Context,
  storage: Storage,
  settings: KeySettings,
): Promise<MasterKey> {
  const inDatabase = {
    where: 'The database',
    fingerprint: await readSingleton(db, 'master_key_fingerprint'),
  };
  const inStorage = { where: `The storage at ${storage.location}`, fingerprint: await readMarker(storage) };
  const bound = [inDatabase, inStorage].filter(({ fingerprint }) => fingerprint !== undefined);
  if (!inStorage.fingerprint && (await db.snapshots.findOne())) {
    throw errors.storage_not_ours(storage.location);
  }

  const { path, text: given } = await findKey(settings);
  let text = given;
  if (text === undefined) {
    if (bound[0]) throw errors.master_key_missing(bound[0].where, path);
    text = await createSecretFile(path);
    log.warn({ path }, 'Made the master key. Keep a copy elsewhere: without it no backup can be read');
  }

  const key = new MasterKey(text);
  const confirm = (where: string, fingerprint: string | undefined): void => {
    if (fingerprint !== key.fingerprint) throw errors.master_key_wrong(where);
  };
  for (const { where, fingerprint } of bound) confirm(where, fingerprint);
  // Checked again, since a coordinator with another key may be starting at this very moment.
  confirm(inDatabase.where, await establishSingleton(db, 'master_key_fingerprint', () => key.fingerprint));
  if (!inStorage.fingerprint) confirm(inStorage.where, await writeMarker(storage, key.fingerprint));
  return key;
}

/** The fingerprint of the key that the storage belongs to. */
export async function readMarker(storage: Storage): Promise<string | undefined> {
  return (await markerOf(storage))?.master_key_fingerprint;
}

export async function readStorageId(storage: Storage): Promise<string> {
  return (await markerOf(storage))?.id ?? '';
}

async function markerOf(storage: Storage): Promise<z.infer<typeof markerSchema> | undefined> {
  let bytes: Buffer;
  try {
    bytes = await storage.read(FLEET_MARKER);
  } catch (error) {
    if (hasCode(error, 'object_missing')) return undefined;
    throw error;
  }
  try {
    return markerSchema.parse(JSON.parse(bytes.toString()));
  } catch {
    throw errors.format_unknown(`${storage.location}/${FLEET_MARKER}`);
  }
}

/** Gives the fingerprint that is in storage afterwards. */
async function writeMarker(storage: Storage, fingerprint: string): Promise<string | undefined> {
  const marker: z.infer<typeof markerSchema> = {
    version: 1,
    master_key_fingerprint: fingerprint,
    id: randomUUID(),
  };
  await storage.create(FLEET_MARKER, Buffer.from(`${JSON.stringify(marker)}\n`)).catch((error: unknown) => {
    if (!hasCode(error, 'object_exists')) throw error;
  });
  return readMarker(storage);
}
