import { createHmac } from 'node:crypto';
import { hashRaw } from '@node-rs/argon2';
import pLimit from 'p-limit';
import { errors } from '../errors.js';
import type { MasterKey } from '../keys/master-key.js';
import { MAX_HASHES_WAITING } from '../margins.js';

/** Names the cost below, which therefore cannot change without a new one. */
const FORMAT = 'v1';
/** Argon2id, with the memory (in KiB) and passes of RFC 9106's second choice. */
const COST = { memoryCost: 64 * 1024, timeCost: 3, parallelism: 1, outputLen: 32 };

/** Hashes run in Node's thread pool, which also does all file I/O, so they get one place in it. */
const oneAtATime = pLimit(1);

/**
 * The salt comes from the email and the master key. So an attempt costs one hash whether no one, one person or
 * several have that email, and a stolen database allows no guessing.
 */
export async function hashPassword(masterKey: MasterKey, email: string, password: string): Promise<string> {
  if (oneAtATime.pendingCount >= MAX_HASHES_WAITING) throw errors.sign_in_busy();
  const salt = createHmac('sha256', masterKey.derive('password salts')).update(email).digest();
  // Keyboards differ in how they compose accents.
  const hash = await oneAtATime(() => hashRaw(password.normalize('NFKC'), { ...COST, salt }));
  return `${FORMAT}.${hash.toString('base64')}`;
}
