import { hkdfSync, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { hasCode, messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import type { Storage } from '../storage/storage.js';
import { Cache } from './cache.js';
import { Cipher, KEY_BYTES } from './cipher.js';
import { openKey, RANDOM_PASSWORD_COST, sealKey, TYPED_PASSWORD_COST } from './keys.js';
import { CONFIG_KEY, idOf, isId, keyOf, listFiles, shortId, type Id } from './layout.js';
import { Memos } from './memos.js';
import { randomChunkerPolynomial } from './polynomial.js';

export interface Repository {
  readonly id: Id;
  /** Version 1 has no compression. */
  readonly version: 1 | 2;
  /** Whether a coordinator owns it. Then leases take the place of lock files. */
  readonly managed: boolean;
  readonly storage: Storage;
  readonly key: Uint8Array;
  readonly cipher: Cipher;
  readonly cache?: Cache;
  readonly memos?: Memos;
}

/** A repository whose key is still being made from its password. */
export interface OpeningRepository {
  storage: Storage;
  opened: Promise<Repository>;
}

export interface CacheOptions {
  /** Where to keep what saves work at the next opening. */
  cacheDir?: string;
  /** Whether storage is as near as the cache, so that copies of its files would gain nothing. */
  isLocal?: boolean;
}

interface Config {
  version: number;
  id: Id;
  chunker_polynomial: string;
  /** Our own field, which restic passes over. */
  bkp_managed?: true;
}

/** A managed repository's password must be random, since its key is made from it. */
export async function initRepository(
  storage: Storage,
  password: string,
  { managed = false }: { managed?: boolean } = {},
): Promise<Repository> {
  if (password === '') throw errors.password_empty();
  const taken = (await readConfig(storage)) ?? (!managed && (await holdsBackups(storage)));
  if (taken) throw errors.repository_exists(storage.location);

  // Coordinators may race or crash here, in storage that deletes nothing. With a derived key,
  // every key file that they leave behind opens whichever config won.
  const leftover = managed ? undefined : await leftoverKey(storage, password);
  const key = managed
    ? Buffer.from(hkdfSync('sha256', password, '', 'bkp repository key', KEY_BYTES))
    : (leftover ?? randomBytes(KEY_BYTES));
  const keyFile = await sealKey(key, password, managed ? RANDOM_PASSWORD_COST : TYPED_PASSWORD_COST);
  const keyFileKey = keyOf('keys', idOf(keyFile));
  const config: Config = {
    version: 2,
    id: randomBytes(32).toString('hex'),
    chunker_polynomial: randomChunkerPolynomial(),
    bkp_managed: managed || undefined,
  };
  await storage.create(keyFileKey, keyFile);
  try {
    await storage.create(CONFIG_KEY, new Cipher(key).encrypt(Buffer.from(JSON.stringify(config))));
  } catch (error) {
    if (!hasCode(error, 'object_exists')) throw error;
    if (!managed) await storage.remove(keyFileKey);
    throw errors.repository_exists(storage.location);
  }
  return assemble(storage, key, config);
}

/** They may only have lost their config, so they are not made over. */
async function holdsBackups(storage: Storage): Promise<boolean> {
  return (await listFiles(storage, 'snapshots')).size + (await listFiles(storage, 'data')).size > 0;
}

/** The key of an init that was cut short. With a second under the same password, restic could pick the wrong one. */
async function leftoverKey(storage: Storage, password: string): Promise<Buffer | undefined> {
  for (const id of (await listFiles(storage, 'keys')).keys()) {
    const keyFile = await storage.read(keyOf('keys', id));
    const key = idOf(keyFile) === id && (await openKey(keyFile, password));
    if (key) return key;
  }
  return undefined;
}

export async function openRepository(
  storage: Storage,
  password: string,
  caching: CacheOptions = {},
): Promise<Repository> {
  const [sealedConfig, keyFiles] = await Promise.all([readConfig(storage), listFiles(storage, 'keys')]);
  if (!sealedConfig) throw errors.repository_missing(storage.location);

  const refusal = password === '' ? errors.password_empty() : errors.password_wrong();
  let failure = keyFiles.size > 0 ? refusal : errors.data_damaged('The repository', 'it has no key file');
  for (const id of keyFiles.keys()) {
    const keyFile = await storage.read(keyOf('keys', id));
    if (idOf(keyFile) !== id) {
      failure = errors.data_damaged(`Key file ${shortId(id)}`, 'its content does not match its name');
      continue;
    }
    // A bad file must not hide a good one.
    const key = await openKey(keyFile, password).catch((error: unknown) => {
      failure = errors.data_damaged(`Key file ${shortId(id)}`, messageOf(error));
    });
    if (!key) continue;
    const config = new Cipher(key).decrypt(sealedConfig);
    if (config) return assemble(storage, key, parseConfig(config), caching);
    failure = errors.data_damaged('The repository’s config', 'it fails authentication');
  }
  throw failure;
}

async function readConfig(storage: Storage): Promise<Buffer | undefined> {
  try {
    return await storage.read(CONFIG_KEY);
  } catch (error) {
    if (hasCode(error, 'object_missing')) return undefined;
    throw error;
  }
}

function parseConfig(plain: Buffer): Config {
  try {
    const config = JSON.parse(plain.toString()) as Config;
    if (typeof config.version !== 'number') throw new Error('it has no version');
    return config;
  } catch {
    throw errors.data_damaged('The repository’s config', 'it is malformed');
  }
}

function assemble(storage: Storage, key: Uint8Array, config: Config, caching: CacheOptions = {}): Repository {
  const { version, id } = config;
  if (version !== 1 && version !== 2) throw errors.repository_version(String(version));
  if (!isId(id)) throw errors.data_damaged('The repository’s config', 'its id is malformed');
  const cipher = new Cipher(key);
  const repository = { id, version, managed: config.bkp_managed === true, storage, key, cipher } as const;
  if (caching.cacheDir === undefined) return repository;
  const folder = join(caching.cacheDir, id);
  const cache = caching.isLocal ? undefined : new Cache(folder, storage);
  return { ...repository, cache, memos: new Memos(folder, cipher) };
}
