import { createHmac, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { COORDINATOR_SIGNATURE } from '../../shared/storage/signed-request.js';

const PATH = '/v1/object';

const common = { key: z.string(), expires: z.number() };
const grantSchema = z.discriminatedUnion('method', [
  z.object({ method: z.literal('GET'), ...common }),
  z.object({ method: z.literal('PUT'), ...common, size: z.number(), sha256: z.hex() }),
]);

/** All that one of the coordinator's own signed URLs allows. */
export type Grant = z.infer<typeof grantSchema>;

function signatureOf(signingKey: Buffer, text: string): Buffer {
  return createHmac('sha256', signingKey).update(`${PATH}\n${text}`).digest();
}

/** The path and query of a URL that carries `grant`. */
export function encodeGrant(signingKey: Buffer, grant: Grant): string {
  const text = Buffer.from(JSON.stringify(grant)).toString('base64url');
  return `${PATH}?grant=${text}&${COORDINATOR_SIGNATURE}=${signatureOf(signingKey, text).toString('hex')}`;
}

/** The grant in a request's target, if we signed it. */
export function decodeGrant(signingKey: Buffer, target: string): Grant | undefined {
  if (!target.startsWith(`${PATH}?`)) return undefined;
  const query = new URLSearchParams(target.slice(PATH.length));
  const text = query.get('grant') ?? '';
  const given = Buffer.from(query.get(COORDINATOR_SIGNATURE) ?? '', 'hex');
  const expected = signatureOf(signingKey, text);
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
  return grantSchema.parse(JSON.parse(Buffer.from(text, 'base64url').toString()));
}
