import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import type { Minio } from '../../harness/minio.js';
import { withMinio } from '../servers.js';

const ROUND_TRIP = 50;
export const FAR = `, ${ROUND_TRIP} ms away`;

/** MinIO behind a relay that delays every byte. Its `env` leads through the relay, and its `client` does not. */
export function withDistantMinio<T>(use: (minio: Minio) => Promise<T>) {
  return withMinio(async (minio) => {
    const { hostname: host, port } = new URL(minio.env.AWS_ENDPOINT_URL);
    const relay = createServer({ noDelay: true }, (near) => {
      const far = connect({ host, port: Number(port), noDelay: true });
      forward(near, far);
      forward(far, near);
    }).listen(0, host);
    await once(relay, 'listening');
    const env = { ...minio.env, AWS_ENDPOINT_URL: `http://${host}:${(relay.address() as AddressInfo).port}` };
    return use({ ...minio, env }).finally(() => relay.close());
  });
}

function forward(from: Socket, to: Socket) {
  from.on('data', (bytes) => setTimeout(() => to.write(bytes), ROUND_TRIP / 2));
  from.on('close', () => setTimeout(() => to.end(), ROUND_TRIP / 2));
  // Its closing tells the other side.
  from.on('error', () => undefined);
}
