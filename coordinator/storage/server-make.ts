import { HeadObjectCommand } from '@aws-sdk/client-s3';
import { addressOf, type Bucket } from '../../shared/storage/s3-client.js';
import { altering, exchange, type Request } from './exchange.js';

export const ABSENT_KEY = 'bkp-absent';
const PREFIX = '/bkp';

export interface Server {
  make: 'aws' | 'minio' | 'seaweedfs' | 'other';
  /** Whether a client can name part of the signed path in `X-Forwarded-Prefix`, and so reach another. */
  takesPrefix: boolean;
  /** Where the SDK sends its requests, whichever setting told it. */
  address: Pick<Request, 'protocol' | 'hostname' | 'port'>;
}

/** Tells servers apart by how they answer two reads, since a proxy in front of one may hide its name. */
export async function identifyServer(bucket: Bucket): Promise<Server> {
  let address!: Server['address'];
  const withUnsigned = new HeadObjectCommand(addressOf(bucket, ABSENT_KEY));
  altering(withUnsigned, 'deserialize', ({ protocol, hostname, port, headers }) => {
    address = { protocol, hostname, port };
    headers['x-amz-bkp-unsigned'] = 'true';
  });
  const { statusCode, headers } = await exchange(bucket, withUnsigned);
  const name = headers.server ?? '';
  if (name === 'AmazonS3' && statusCode === 403) return { make: 'aws', takesPrefix: false, address };
  if (name.startsWith('MinIO') || headers['x-minio-error-code'])
    return { make: 'minio', takesPrefix: false, address };

  const withPrefix = new HeadObjectCommand(addressOf(bucket, ABSENT_KEY));
  altering(withPrefix, 'build', (request) => (request.path = PREFIX + request.path));
  altering(withPrefix, 'deserialize', (request) => {
    request.path = request.path.slice(PREFIX.length);
    request.headers['x-forwarded-prefix'] = PREFIX;
  });
  const answer = await exchange(bucket, withPrefix);
  const takesPrefix = answer.statusCode === 404 && 'x-amz-request-id' in answer.headers;
  return { make: takesPrefix || name.startsWith('SeaweedFS') ? 'seaweedfs' : 'other', takesPrefix, address };
}
