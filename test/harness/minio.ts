import { join } from 'node:path';
import { freePorts } from './coordinator.js';
import { tool } from './programs.js';
import { credentials, startS3Server } from './s3-server.js';
import { makeScratchFolder } from './scratch.js';

export type Minio = Awaited<ReturnType<typeof startMinio>>;

/** A real MinIO on loopback with one empty bucket. `wrap` puts another command in front of it. */
export async function startMinio(wrap: (data: string) => string[] = () => []) {
  const folder = makeScratchFolder();
  const data = join(folder, 'data');
  const address = `127.0.0.1:${await freePorts(1)}`;
  const command = [
    ...wrap(data),
    ...[tool('minio'), 'server', data, '--address', address, '--certs-dir', join(folder, 'certs'), '--quiet'],
  ];
  const env = {
    MINIO_ROOT_USER: credentials.accessKeyId,
    MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
    MINIO_UPDATE: 'off',
    MINIO_BROWSER: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
  };
  return startS3Server({ command, env, address, folder });
}
