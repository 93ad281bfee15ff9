import type { Minio } from '../../harness/minio.js';
import { Relay } from '../../harness/relay.js';
import { withMinio } from '../servers.js';

const ROUND_TRIP = 50;
export const FAR = `, ${ROUND_TRIP} ms away`;

/** MinIO behind a relay that delays every byte. Its `env` leads through the relay, and its `client` does not. */
export function withDistantMinio<T>(use: (minio: Minio) => Promise<T>) {
  return withMinio(async (minio) => {
    const relay = await Relay.to(minio.port);
    relay.delay = ROUND_TRIP / 2;
    const env = { ...minio.env, AWS_ENDPOINT_URL: `http://127.0.0.1:${relay.port}` };
    return use({ ...minio, env }).finally(() => relay.close());
  });
}
