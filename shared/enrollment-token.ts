import { createHash } from 'node:crypto';
import { catalogue } from './coded-error.js';

/** All that a new agent needs to find its coordinator, trust it, and be trusted once. */
export interface EnrollmentToken {
  /** `host:port`, with an IPv6 host in brackets. */
  address: string;
  /** SHA-256 of the CA certificate's DER bytes. */
  caFingerprint: Buffer;
  secret: Buffer;
}

export const ENROLLMENT_SECRET_BYTES = 32;
const FINGERPRINT_BYTES = 32;
const CHECKSUM_BYTES = 4;
const FORMAT_VERSION = '1';

const errors = catalogue(
  {
    enrollment_token_malformed: () =>
      'This is not a whole enrolment token. Copy all of it again: it is one word that starts with "bkp1_".',
    enrollment_token_too_new: (version: string) =>
      `This enrolment token has format ${version}, which this release cannot read. Upgrade bkp.`,
  },
  { permanent: true },
);

/** One word that needs no quoting in a shell. Its checksum tells a bad paste from a wrong coordinator. */
export function encodeEnrollmentToken({ address, caFingerprint, secret }: EnrollmentToken): string {
  const body = Buffer.concat([caFingerprint, secret, Buffer.from(address)]);
  return `bkp${FORMAT_VERSION}_${Buffer.concat([body, checksumOf(body)]).toString('base64url')}`;
}

export function decodeEnrollmentToken(text: string): EnrollmentToken {
  const [, version, encoded] = /^bkp(\d{1,4})_([\w-]{1,1000})$/.exec(text.trim()) ?? [];
  if (version === undefined || encoded === undefined) throw errors.enrollment_token_malformed();
  if (version !== FORMAT_VERSION) throw errors.enrollment_token_too_new(version);

  const bytes = Buffer.from(encoded, 'base64url');
  const body = bytes.subarray(0, -CHECKSUM_BYTES);
  const addressStart = FINGERPRINT_BYTES + ENROLLMENT_SECRET_BYTES;
  if (body.length <= addressStart || !checksumOf(body).equals(bytes.subarray(body.length))) {
    throw errors.enrollment_token_malformed();
  }
  return {
    address: body.subarray(addressStart).toString(),
    caFingerprint: body.subarray(0, FINGERPRINT_BYTES),
    secret: body.subarray(FINGERPRINT_BYTES, addressStart),
  };
}

function checksumOf(body: Buffer): Buffer {
  return createHash('sha256').update(body).digest().subarray(0, CHECKSUM_BYTES);
}
