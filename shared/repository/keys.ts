import { randomBytes, scrypt } from 'node:crypto';
import { hostname } from 'node:os';
import { GIB } from '../sizes.js';
import { Cipher, KEY_BYTES, splitKey } from './cipher.js';

export interface KeyCost {
  N: number;
  r: number;
  p: number;
}

/** People choose guessable passwords, so each guess must cost. */
export const TYPED_PASSWORD_COST: KeyCost = { N: 32768, r: 8, p: 3 };
/** 256 random bits cannot be guessed at any speed. */
export const RANDOM_PASSWORD_COST: KeyCost = { N: 16, r: 1, p: 1 };

const SALT_BYTES = 64;
/** Anyone who can write to storage can add a key file. This is 85 times our own cost, and takes about 20 seconds. */
const MAX_WORK = 2 ** 26;

interface KeyFile extends KeyCost {
  salt: string;
  data: string;
}

interface StoredKey {
  mac: { k: string; r: string };
  encrypt: string;
}

/** A file for `keys/`: the repository's key, encrypted under the password. */
export async function sealKey(key: Uint8Array, password: string, cost: KeyCost): Promise<Buffer> {
  const { encrypt, k, r } = splitKey(key);
  const stored: StoredKey = {
    mac: { k: k.toString('base64'), r: r.toString('base64') },
    encrypt: encrypt.toString('base64'),
  };
  const salt = randomBytes(SALT_BYTES);
  const cipher = await passwordCipher(password, salt, cost);
  const data = cipher.encrypt(Buffer.from(JSON.stringify(stored)));
  const file: KeyFile = { ...cost, salt: salt.toString('base64'), data: data.toString('base64') };
  return Buffer.from(
    JSON.stringify({ created: new Date(), username: '', hostname: hostname(), kdf: 'scrypt', ...file }),
  );
}

/** Undefined if the password is not this file's. It throws if the file is malformed. */
export async function openKey(bytes: Buffer, password: string): Promise<Buffer | undefined> {
  const file = JSON.parse(bytes.toString()) as KeyFile;
  if (!(file.N * file.r * file.p <= MAX_WORK) || !file.N || !file.r || !file.p)
    throw new Error('its cost is impossible');
  const cipher = await passwordCipher(password, fromBase64(file.salt), file);
  const plain = cipher.decrypt(fromBase64(file.data));
  if (!plain) return undefined;
  const { encrypt, mac } = JSON.parse(plain.toString()) as StoredKey;
  const key = Buffer.concat([encrypt, mac.k, mac.r].map(fromBase64));
  if (key.length !== KEY_BYTES) throw new Error('its key has the wrong length');
  return key;
}

/** `Buffer.from` would take an object for its length, and allocate that. */
function fromBase64(text: unknown): Buffer {
  if (typeof text !== 'string') throw new Error('it has a malformed field');
  return Buffer.from(text, 'base64');
}

function passwordCipher(password: string, salt: Buffer, { N, r, p }: KeyCost): Promise<Cipher> {
  return new Promise((resolve, reject) => {
    scrypt(password, salt, KEY_BYTES, { N, r, p, maxmem: 2 * GIB }, (error, key) =>
      error ? reject(error) : resolve(new Cipher(key)),
    );
  });
}
