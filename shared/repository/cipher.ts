import { createCipheriv, createSecretKey, randomFillSync, type KeyObject } from 'node:crypto';
import { createRequire } from 'node:module';
import type Sodium from 'sodium-native';

// Every thread loads this, and `require` takes a third of the time of `import`.
const sodium = createRequire(import.meta.url)('sodium-native') as typeof Sodium;

const NONCE_BYTES = 16;
const MAC_BYTES = 16;
export const CIPHER_OVERHEAD = NONCE_BYTES + MAC_BYTES;

/** A key is the AES-256 key, then the `k` and `r` of Poly1305-AES: the order in which scrypt yields them. */
export const KEY_BYTES = 64;

export function splitKey(key: Uint8Array): Record<'encrypt' | 'k' | 'r', Buffer> {
  const bytes = Buffer.from(key);
  return { encrypt: bytes.subarray(0, 32), k: bytes.subarray(32, 48), r: bytes.subarray(48) };
}

/** restic's authenticated encryption: nonce, AES-256-CTR ciphertext, Poly1305-AES code. */
export class Cipher {
  private readonly encryptionKey: KeyObject;
  private readonly nonceCipher: ReturnType<typeof createCipheriv>;
  private readonly oneTimeKey = Buffer.alloc(32);
  /** Drawn many at a time, since a call for randomness costs more than encrypting a small blob. */
  private readonly nonces = Buffer.alloc(256 * NONCE_BYTES);
  private noncesUsed = this.nonces.length;

  constructor(key: Uint8Array) {
    const { encrypt, k, r } = splitKey(key);
    this.encryptionKey = createSecretKey(encrypt);
    this.nonceCipher = createCipheriv('aes-128-ecb', k, null).setAutoPadding(false);
    this.oneTimeKey.set(r);
  }

  /** Fills `sealed`, which is `CIPHER_OVERHEAD` longer than `plain`. */
  encrypt(plain: Uint8Array, sealed: Buffer = Buffer.allocUnsafe(plain.length + CIPHER_OVERHEAD)): Buffer {
    const nonce = this.nextNonce();
    const ciphertext = this.applyKeystream(nonce, plain);
    sealed.set(nonce);
    sealed.set(ciphertext, NONCE_BYTES);
    sodium.crypto_onetimeauth(sealed.subarray(-MAC_BYTES), ciphertext, this.macKeyFor(nonce));
    return sealed;
  }

  /** Undefined if the bytes were altered, or sealed under another key. */
  decrypt(sealed: Uint8Array): Buffer | undefined {
    if (sealed.length < CIPHER_OVERHEAD) return undefined;
    const nonce = sealed.subarray(0, NONCE_BYTES);
    const ciphertext = sealed.subarray(NONCE_BYTES, -MAC_BYTES) as Buffer;
    const mac = sealed.subarray(-MAC_BYTES) as Buffer;
    if (!sodium.crypto_onetimeauth_verify(mac, ciphertext, this.macKeyFor(nonce))) return undefined;
    return this.applyKeystream(nonce, ciphertext);
  }

  private applyKeystream(nonce: Uint8Array, bytes: Uint8Array): Buffer {
    return createCipheriv('aes-256-ctr', this.encryptionKey, nonce).update(bytes);
  }

  private macKeyFor(nonce: Uint8Array): Buffer {
    this.oneTimeKey.set(this.nonceCipher.update(nonce), 16);
    return this.oneTimeKey;
  }

  private nextNonce(): Buffer {
    if (this.noncesUsed === this.nonces.length) {
      randomFillSync(this.nonces);
      this.noncesUsed = 0;
    }
    return this.nonces.subarray(this.noncesUsed, (this.noncesUsed += NONCE_BYTES));
  }
}
