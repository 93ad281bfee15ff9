import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { vi } from 'vitest';
import { freePorts } from './coordinator.js';
import { tool } from './programs.js';
import { makeScratchFolder, removeFolder } from './scratch.js';

// The SDK is pinned to a release that runs on Node 20.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const credentials = { accessKeyId: 'bkp-test', secretAccessKey: 'bkp-test-secret' };

export type Minio = Awaited<ReturnType<typeof startMinio>>;

/** A real MinIO on loopback with one empty bucket. `wrap` puts another command in front of it. */
export async function startMinio(wrap: (data: string) => string[] = () => []) {
  const folder = makeScratchFolder();
  const data = join(folder, 'data');
  const address = `127.0.0.1:${await freePorts(1)}`;
  const [program, ...args] = [
    ...wrap(data),
    ...[tool('minio'), 'server', data, '--address', address, '--certs-dir', join(folder, 'certs'), '--quiet'],
  ];
  const server = spawn(program!, args, {
    stdio: 'ignore',
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      MINIO_ROOT_USER: credentials.accessKeyId,
      MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
    },
  });
  const exited = once(server, 'exit');
  async function stop() {
    server.kill('SIGKILL');
    await exited;
    removeFolder(folder);
  }

  const endpoint = `http://${address}`;
  const client = new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true });
  try {
    const makeBucket = () => client.send(new CreateBucketCommand({ Bucket: 'backups' }));
    await vi.waitFor(makeBucket, { timeout: 60_000, interval: 200 });
  } catch (error) {
    await stop();
    throw error;
  } finally {
    client.destroy();
  }
  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  return { url: 's3://backups', env, stop };
}
