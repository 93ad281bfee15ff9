import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { errors } from '../errors.js';

const MIN_LENGTH = 32;
const CIPHER = 'aes-256-gcm';
const SECRET_FORMAT = 'v1';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** The root of every secret. It is text, used as its own bytes, so that `openssl -hmac` takes it as it is. */
export class MasterKey {
  // A true private field, which neither a logger nor JSON can see.
  readonly #text: string;

  constructor(text: string) {
    this.#text = text.trim();
    if (this.#text.length < MIN_LENGTH) throw errors.master_key_short(MIN_LENGTH);
  }

  /** Identifies the key without revealing it. */
  get fingerprint(): string {
    return this.derive('fingerprint').toString('hex');
  }

  repositoryPassword(prefix: string): string {
    return createHmac('sha256', this.#text).update(prefix).digest('hex');
  }

  /** A key for one purpose, which says nothing about any other, or about any repository's password. */
  derive(purpose: string): Buffer {
    return Buffer.from(hkdfSync('sha256', this.#text, 'bkp', purpose, 32));
  }

  /** Encrypts a secret for the database. It decrypts only under the same `name`. */
  encrypt(name: string, secret: Buffer): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.derive(`secret: ${name}`), nonce);
    const encrypted = Buffer.concat([cipher.update(secret), cipher.final()]);
    return `${SECRET_FORMAT}.${Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString('base64')}`;
  }

  decrypt(name: string, stored: string): Buffer {
    const [format, encoded = ''] = stored.split('.');
    const unreadable = errors.format_unknown(`The ${name} in the database`);
    if (format !== SECRET_FORMAT) throw unreadable;
    const bytes = Buffer.from(encoded, 'base64');
    try {
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv(CIPHER, this.derive(`secret: ${name}`), nonce, {
        authTagLength: TAG_BYTES,
      }).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]);
    } catch {
      throw unreadable;
    }
  }
}
