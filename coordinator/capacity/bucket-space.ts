import { z } from 'zod';
import { SECOND } from '../../shared/clock.js';
import { openBucket, type Bucket } from '../../shared/storage/s3-client.js';
import type { AdminAddresses } from './free-space.js';
import type { FreeSpace } from './saturation.js';
import { sumOf } from './sum.js';

const ANSWER_LIMIT = 5 * SECOND;
const AWS_HOST = /(^|\.)(amazonaws\.com(\.cn)?|amazonaws\.eu|aws)\.?$/;

const NOBODY_TO_ASK: FreeSpace = {
  basis: 'none',
  bytes: null,
  explanation:
    'This storage does not report free space. Set a quota, ' +
    'or name its administration API in BKP_MINIO_ADMIN_URL or BKP_SEAWEEDFS_VOLUME_URLS.',
};

const minioInfo = z.object({
  Disks: z.array(z.object({ availspace: z.number().default(0), pool_index: z.int() })).min(1),
  Backend: z.object({ StandardSCData: z.array(z.int()), DrivesPerSet: z.array(z.int().positive()) }),
});

const seaweedStatus = z.object({
  DiskStatuses: z.array(z.object({ free: z.number().default(0) })).min(1),
  Volumes: z.array(z.object({ ReplicaPlacement: z.record(z.string(), z.int()).nullish() })).nullish(),
});

/** Speaks only to addresses that the operator has configured, follows no redirect, and never asks AWS. */
export async function bucketFreeSpace(storageUrl: string, addresses: AdminAddresses): Promise<FreeSpace> {
  if (addresses.seaweedVolumes.length > 0) {
    const statuses = await Promise.all(addresses.seaweedVolumes.map((server) => askJson(server, '/status')));
    const explanation = "From SeaweedFS's volume servers, after replication.";
    return { basis: 'seaweedfs', bytes: usableInSeaweed(statuses), explanation };
  }
  const bucket = await openBucket(storageUrl);
  try {
    const { endpoint, name } = bucket;
    if (endpoint === undefined || isAws(endpoint)) return NOBODY_TO_ASK;
    // Any other server would take the administration path for an object in somebody's bucket named minio.
    if (addresses.minio === undefined && !(await isMinio(endpoint, name))) return NOBODY_TO_ASK;
    const bytes = usableInMinio(await askMinio(bucket, addresses.minio ?? endpoint));
    return { basis: 'minio', bytes, explanation: "From MinIO's administration API, after parity." };
  } finally {
    bucket.client.destroy();
  }
}

export function isAws(address: string): boolean {
  return AWS_HOST.test(new URL(address).hostname);
}

/** MinIO reports each drive's raw space, of which parity takes its pool's share. */
export function usableInMinio(answer: unknown): number {
  const { Disks: drives, Backend: pools } = understood(minioInfo, answer);
  const dataShare = (pool: number): number =>
    (pools.StandardSCData[pool] ?? 0) / (pools.DrivesPerSet[pool] ?? 1);
  return Math.floor(sumOf(drives, (drive) => drive.availspace * dataShare(drive.pool_index)));
}

/** A placement counts the further copies of a volume. The most replicated one is taken for all. */
export function usableInSeaweed(answers: unknown[]): number {
  const servers = answers.map((answer) => understood(seaweedStatus, answer));
  const copies = servers
    .flatMap((server) => server.Volumes ?? [])
    .map((volume) => 1 + sumOf(Object.values(volume.ReplicaPlacement ?? {}), (further) => further))
    .reduce((most, count) => Math.max(most, count), 1);
  const disks = servers.flatMap((server) => server.DiskStatuses);
  return Math.floor(sumOf(disks, ({ free }) => free) / copies);
}

async function isMinio(endpoint: string, bucketName: string): Promise<boolean> {
  const { headers } = await ask(new URL(`/${bucketName}`, endpoint), { method: 'HEAD' });
  return headers.get('server')?.startsWith('MinIO') ?? false;
}

async function askMinio({ client }: Bucket, server: string): Promise<unknown> {
  const path = '/minio/admin/v3/storageinfo';
  const { protocol, hostname, host } = new URL(server);
  const signer = await client.config.signer();
  const { headers } = await signer.sign({ method: 'GET', protocol, hostname, path, headers: { host } });
  return askJson(server, path, headers);
}

async function askJson(server: string, path: string, headers?: Record<string, string>): Promise<unknown> {
  const response = await ask(new URL(path, server), { headers });
  if (response.ok) return response.json();
  await response.body?.cancel();
  throw new Error(`${response.url} answered ${response.status}.`);
}

async function ask(url: URL, request: RequestInit): Promise<Response> {
  if (isAws(url.href)) throw new Error(`${url.host} is AWS, which has no administration API.`);
  const signal = AbortSignal.timeout(ANSWER_LIMIT);
  return fetch(url, { ...request, redirect: 'manual', signal }).catch((cause: unknown) => {
    throw new Error(`${url.host} did not answer.`, { cause });
  });
}

function understood<Shape>(schema: z.ZodType<Shape>, answer: unknown): Shape {
  const parsed = schema.safeParse(answer);
  if (!parsed.success) throw new Error('its answer names no disks.');
  return parsed.data;
}
