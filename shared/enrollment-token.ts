import { createHash } from 'node:crypto';
import { catalogue } from './coded-error.js';

/** All that a new agent needs to find its coordinator, trust it, and be trusted once. */
export interface EnrollmentToken {
  /** `host:port`, with an IPv6 host in brackets. */
  address: string;
  /** Where the fleet's other coordinators are. */
  alternatives?: string[];
  /** SHA-256 of the CA certificate's DER bytes. */
  caFingerprint: Buffer;
  secret: Buffer;
}

export const ENROLLMENT_SECRET_BYTES = 32;
const FINGERPRINT_BYTES = 32;
const CHECKSUM_BYTES = 4;
/** Format 2 has several addresses, separated by commas. */
const FORMATS = { oneAddress: '1', severalAddresses: '2' };

const errors = catalogue(
  {
    enrollment_token_malformed: () =>
      'This is not a whole enrolment token. Copy all of it again: it is one word that starts with "bkp1_" or "bkp2_".',
    enrollment_token_too_new: (version: string) =>
      `This enrolment token has format ${version}, which this release cannot read. Upgrade bkp.`,
  },
  { permanent: true },
);

/** One word that needs no quoting in a shell. Its checksum tells a bad paste from a wrong coordinator. */
export function encodeEnrollmentToken(token: EnrollmentToken): string {
  const addresses = addressesIn(token);
  const body = Buffer.concat([token.caFingerprint, token.secret, Buffer.from(addresses.join(','))]);
  const format = addresses.length === 1 ? FORMATS.oneAddress : FORMATS.severalAddresses;
  return `bkp${format}_${Buffer.concat([body, checksumOf(body)]).toString('base64url')}`;
}

export function decodeEnrollmentToken(text: string): EnrollmentToken {
  const [, version, encoded] = /^bkp(\d{1,4})_([\w-]{1,4000})$/.exec(text.trim()) ?? [];
  if (version === undefined || encoded === undefined) throw errors.enrollment_token_malformed();
  if (!Object.values(FORMATS).includes(version)) throw errors.enrollment_token_too_new(version);

  const bytes = Buffer.from(encoded, 'base64url');
  const body = bytes.subarray(0, -CHECKSUM_BYTES);
  const addressStart = FINGERPRINT_BYTES + ENROLLMENT_SECRET_BYTES;
  if (body.length <= addressStart || !checksumOf(body).equals(bytes.subarray(body.length))) {
    throw errors.enrollment_token_malformed();
  }
  const [address = '', ...alternatives] = body.subarray(addressStart).toString().split(',');
  return {
    address,
    ...(alternatives.length > 0 && { alternatives }),
    caFingerprint: body.subarray(0, FINGERPRINT_BYTES),
    secret: body.subarray(FINGERPRINT_BYTES, addressStart),
  };
}

export function addressesIn({ address, alternatives = [] }: EnrollmentToken): string[] {
  return [address, ...alternatives];
}

function checksumOf(body: Buffer): Buffer {
  return createHash('sha256').update(body).digest().subarray(0, CHECKSUM_BYTES);
}
