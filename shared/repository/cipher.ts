import { randomFillSync, timingSafeEqual } from 'node:crypto';
import { aes128Ctr, aes256Ctr, poly1305 } from './openssl.js';

const NONCE_BYTES = 16;
const MAC_BYTES = 16;
export const CIPHER_OVERHEAD = NONCE_BYTES + MAC_BYTES;

/** A key is the AES-256 key, then the `k` and `r` of Poly1305-AES: the order in which scrypt yields them. */
export const KEY_BYTES = 64;

/** Gives a buffer of exactly that length. */
export type Allocate = (length: number) => Buffer;

export const freshBuffer: Allocate = (length) => Buffer.allocUnsafe(length);

const ZERO_BLOCK = Buffer.alloc(16);
const expectedMac = Buffer.alloc(MAC_BYTES);

export function splitKey(key: Uint8Array): Record<'encrypt' | 'k' | 'r', Buffer> {
  const bytes = Buffer.from(key);
  return { encrypt: bytes.subarray(0, 32), k: bytes.subarray(32, 48), r: bytes.subarray(48) };
}

/** restic's authenticated encryption: nonce, AES-256-CTR ciphertext, Poly1305-AES code. */
export class Cipher {
  private readonly key: ReturnType<typeof splitKey>;
  /** `r`, then the current nonce encrypted under `k`. */
  private readonly oneTimeKey = Buffer.alloc(32);
  private readonly encryptedNonce = this.oneTimeKey.subarray(16);
  /** Drawn many at a time, since a call for randomness costs more than encrypting a small blob. */
  private readonly nonces = Buffer.alloc(256 * NONCE_BYTES);
  private noncesUsed = this.nonces.length;

  constructor(key: Uint8Array) {
    this.key = splitKey(key);
    this.oneTimeKey.set(this.key.r);
  }

  encrypt(plain: Uint8Array, allocate: Allocate = freshBuffer): Buffer {
    const sealed = allocate(plain.length + CIPHER_OVERHEAD);
    const nonce = this.nextNonce();
    const ciphertext = sealed.subarray(NONCE_BYTES, -MAC_BYTES);
    sealed.set(nonce);
    aes256Ctr(this.key.encrypt, nonce, plain, ciphertext);
    this.authenticate(nonce, ciphertext, sealed.subarray(-MAC_BYTES));
    return sealed;
  }

  /** False if the bytes were altered, or sealed under another key. */
  isAuthentic(sealed: Uint8Array): boolean {
    if (sealed.length < CIPHER_OVERHEAD) return false;
    this.authenticate(sealed.subarray(0, NONCE_BYTES), sealed.subarray(NONCE_BYTES, -MAC_BYTES), expectedMac);
    return timingSafeEqual(expectedMac, sealed.subarray(-MAC_BYTES));
  }

  /** Undefined unless the bytes are authentic. */
  decrypt(sealed: Uint8Array, allocate: Allocate = freshBuffer): Buffer | undefined {
    if (!this.isAuthentic(sealed)) return undefined;
    const plain = allocate(sealed.length - CIPHER_OVERHEAD);
    aes256Ctr(
      this.key.encrypt,
      sealed.subarray(0, NONCE_BYTES),
      sealed.subarray(NONCE_BYTES, -MAC_BYTES),
      plain,
    );
    return plain;
  }

  private authenticate(nonce: Uint8Array, ciphertext: Uint8Array, mac: Uint8Array): void {
    // The first block of a key stream is its counter, encrypted.
    aes128Ctr(this.key.k, nonce, ZERO_BLOCK, this.encryptedNonce);
    poly1305(this.oneTimeKey, ciphertext, mac);
  }

  private nextNonce(): Buffer {
    if (this.noncesUsed === this.nonces.length) {
      randomFillSync(this.nonces);
      this.noncesUsed = 0;
    }
    return this.nonces.subarray(this.noncesUsed, (this.noncesUsed += NONCE_BYTES));
  }
}
