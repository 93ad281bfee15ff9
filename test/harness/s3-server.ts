import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import retry from 'p-retry';
import { removeFolder } from './scratch.js';

// The SDK is pinned to a release that runs on Node 20.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

export const credentials = { accessKeyId: 'bkp-test', secretAccessKey: 'bkp-test-secret' };

interface S3Program {
  command: string[];
  env?: Record<string, string>;
  /** Where the command listens, as `host:port`. */
  address: string;
  /** Its scratch folder, which goes when it stops. */
  folder: string;
}

/** Runs an S3 server until `stop`, with two empty buckets, one under object lock. `client` has the server's own credentials. */
export async function startS3Server({ command: [program, ...args], env, address, folder }: S3Program) {
  function launch() {
    const child = spawn(program!, args, {
      stdio: 'ignore',
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, ...env },
    });
    return { child, exited: once(child, 'exit') };
  }
  let server = launch();
  async function kill() {
    server.child.kill('SIGKILL');
    await server.exited;
  }
  const endpoint = `http://${address}`;
  const client = new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true });
  async function stop() {
    client.destroy();
    await kill();
    removeFolder(folder);
  }

  try {
    const makeBucket = () => client.send(new CreateBucketCommand({ Bucket: 'backups' }));
    await retry(makeBucket, { retries: Infinity, maxRetryTime: 90_000, minTimeout: 200, factor: 1 });
    await client.send(new CreateBucketCommand({ Bucket: 'locked', ObjectLockEnabledForBucket: true }));
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    url: 's3://backups',
    lockedUrl: 's3://locked',
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    client,
    folder,
    port: Number(new URL(endpoint).port),
    pid: () => server.child.pid!,
    kill,
    /** After `kill`. It answers a moment later. */
    startAgain: () => void (server = launch()),
    stop,
  };
}
