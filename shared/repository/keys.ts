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

/** Undefined if the password is not this file's. */
export async function openKey(bytes: Buffer, password: string): Promise<Buffer | undefined> {
  const file = JSON.parse(bytes.toString()) as KeyFile;
  const cipher = await passwordCipher(password, Buffer.from(file.salt, 'base64'), file);
  const plain = cipher.decrypt(Buffer.from(file.data, 'base64'));
  if (!plain) return undefined;
  const { encrypt, mac } = JSON.parse(plain.toString()) as StoredKey;
  return Buffer.concat([encrypt, mac.k, mac.r].map((part) => Buffer.from(part, 'base64')));
}

function passwordCipher(password: string, salt: Buffer, { N, r, p }: KeyCost): Promise<Cipher> {
  return new Promise((resolve, reject) => {
    scrypt(password, salt, KEY_BYTES, { N, r, p, maxmem: 2 * GIB }, (error, key) =>
      error ? reject(error) : resolve(new Cipher(key)),
    );
  });
}
