import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from 'vitest';
import { useEnvironment } from './fleet-storage.js';
import { startMinio, type Minio } from './minio.js';
import { startSeaweedFs } from './seaweedfs.js';

/** Runs both real S3 servers for the length of a test file. Each is there once the tests begin. */
export function s3Servers() {
  return Object.entries({ MinIO: startMinio, SeaweedFS: startSeaweedFs }).map(([name, start]) => {
    let server: Minio | undefined;
    beforeAll(async () => void (server = await start()));
    afterAll(() => server?.stop());
    return [name, () => server!] as const;
  });
}

/** A new storage URL in one of the server's buckets, with this test's environment set to reach it. */
export function emptyPrefix(server: Minio, bucket: 'url' | 'lockedUrl') {
  useEnvironment(server.env);
  return `${server[bucket]}/${randomUUID()}`;
}
