import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';

export function sha256Hex(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

/** 256 random bits as text. So long a secret is as safe under a fast hash as under a slow one. */
export function randomSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** Takes a time that says nothing about either. */
export function isSameSecret(one: string | null, other: string): boolean {
  return one !== null && timingSafeEqual(Buffer.from(sha256Hex(one)), Buffer.from(sha256Hex(other)));
}
