import { createCipheriv, pbkdf2Sync, randomBytes } from 'node:crypto';
import type { Readable } from 'node:stream';
import { readBody } from '../../shared/storage/http.js';
import { explaining, type Bucket } from '../../shared/storage/s3-client.js';
import type { Server } from './server-make.js';

const PBKDF2_AES_GCM = 2;
const PBKDF2_ROUNDS = 8192;
const LAST_FRAGMENT = 0x80;

/** Adds an access key to the bucket's own user, with no more rights than both it and `policy` have. Gives the HTTP status. */
export function addAccessKey(
  bucket: Bucket,
  { address }: Pick<Server, 'address'>,
  key: { accessKeyId: string; secretAccessKey: string },
  policy: object,
): Promise<number> {
  const { config } = bucket.client;
  const order = {
    accessKey: key.accessKeyId,
    secretKey: key.secretAccessKey,
    description: "Signs the URLs of bkp's devices",
    policy,
  };
  return explaining(bucket, '', async () => {
    const body = seal((await config.credentials()).secretAccessKey, JSON.stringify(order));
    const headers = {
      host: address.port ? `${address.hostname}:${address.port}` : address.hostname,
      'content-length': String(body.length),
    };
    const request = { ...address, method: 'PUT', path: '/minio/admin/v3/add-service-account', headers, body };
    const signingDate = new Date(Date.now() + config.systemClockOffset);
    const signed = await (await config.signer()).sign(request, { signingDate });
    const { response } = (await config.requestHandler.handle(signed, {})) as {
      response: { statusCode: number; body: Readable };
    };
    await readBody(response.body);
    return response.statusCode;
  });
}

/** The encryption that MinIO's administration API demands, for a text of one fragment: up to 16 KiB. */
function seal(password: string, text: string): Buffer {
  const [salt, nonce] = [randomBytes(32), randomBytes(8)];
  const key = pbkdf2Sync(password, salt, PBKDF2_ROUNDS, 32, 'sha256');
  function fragment(position: number, associated: Buffer, plain: string): Buffer {
    const cipher = createCipheriv('aes-256-gcm', key, Buffer.of(...nonce, position, 0, 0, 0));
    cipher.setAAD(associated);
    return Buffer.concat([cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }
  const associated = Buffer.of(LAST_FRAGMENT, ...fragment(0, Buffer.alloc(0), ''));
  return Buffer.concat([salt, Buffer.of(PBKDF2_AES_GCM), nonce, fragment(1, associated, text)]);
}
