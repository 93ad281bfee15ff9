import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openStorage } from '../../shared/storage/open.js';
import { fleetStorageAt, keysIn, useEnvironment } from '../harness/fleet-storage.js';
import { startMinio } from '../harness/minio.js';
import { scratchFolder } from '../harness/scratch.js';
import { withSmallDisk } from '../harness/small-disk.js';

async function smallFolder() {
  const folder = scratchFolder();
  const [program, ...args] = [...withSmallDisk(folder), 'sh', '-c', 'echo mounted && exec cat'];
  const holder = spawn(program!, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  return `/proc/${holder.pid}/root${folder}`;
}

async function smallBucket() {
  const minio = await startMinio(withSmallDisk);
  onTestFinished(minio.stop);
  useEnvironment(minio.env);
  return minio.url;
}

describe.each([
  ['a folder', smallFolder],
  ['MinIO', smallBucket],
])('%s on a disk that fills', (_, smallPlace) => {
  test.each([
    ['directly', openStorage],
    ['through signed URLs', async (url: string) => (await fleetStorageAt(url)).signed],
  ])('says so, keeps what it had, and takes what still fits: %s', async (_, reach) => {
    const storage = await reach(await smallPlace());
    const earlier = randomBytes(1 << 20);
    await storage.create('earlier', earlier);

    await expect(storage.create('huge', Buffer.alloc(80 << 20))).rejects.toMatchObject({
      code: 'storage_full',
    });
    await storage.create('later', earlier);
    expect(await keysIn(storage)).toEqual(['earlier', 'later']);
    expect((await storage.read('earlier')).equals(earlier)).toBe(true);
  });
});
