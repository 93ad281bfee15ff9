import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { ServerWritableStream } from '@grpc/grpc-js';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { SECOND } from '../../shared/clock.js';
import type * as wire from '../../shared/generated/bkp/v1/repository.js';
import { MAX_KEYS_PER_SIGNING } from '../../shared/protocol.js';
import { CONFIG_KEY, isId, isPackKey, keyOf, MAX_PACK_BYTES } from '../../shared/repository/layout.js';
import { batchesOf } from '../database/batches.js';
import { errors } from '../errors.js';
import type { Agent } from '../fleet/agents.js';
import { heldJob, renewBackupLease } from '../jobs/lease.js';
import type { Owner } from '../repositories/managed.js';
import type { Services } from '../services.js';
import { claimDeviceQuota, releaseDeviceQuota } from '../storage/device-quota.js';
import { URL_LIFETIME } from '../storage/fleet-storage.js';
import type { SignedRequest } from '../storage/open.js';
import { claimQuota } from '../storage/quota.js';
import { checked, identify, statusFor, unary } from './calls.js';
import { leaseFrom, MAX_LABEL_LENGTH } from './reports.js';

const OBJECTS_PER_BATCH = 2000;
/** Signing never waits for anything, so a long list would hold up everyone else. */
const KEYS_PER_TURN = 20;
const MAX_COMMIT_TEXT_BYTES = 128 * 1024;
const CLAIMS_REMEMBERED = 10_000;

const isObjectKey = (key: string): boolean =>
  key === CONFIG_KEY || isPackKey(key) || /^(keys|index|snapshots|locks)\/[0-9a-f]{64}$/.test(key);
const digest = (bytes: number): z.ZodType<Buffer> =>
  z.instanceof(Buffer).refine(({ length }) => length === bytes, `must be ${bytes} bytes`);

const listRequest = z.object({
  folder: z
    .string()
    .regex(/^((keys|index|snapshots|locks|data|data\/[0-9a-f]{2})\/)?$/, 'is not a folder of a repository'),
});
const readsRequest = z.object({
  keys: z.array(z.string().refine(isObjectKey, 'is not a key of a repository')).max(MAX_KEYS_PER_SIGNING),
});
const packContent = z.object({
  size: z.int().min(1).max(MAX_PACK_BYTES),
  sha256: digest(32),
  md5: digest(16),
});
const commitOrder = z
  .object({
    source: z.string().max(MAX_LABEL_LENGTH),
    tree: z.string().refine((tree): boolean => isId(tree), 'must be 64 hexadecimal digits'),
    paths: z.array(z.string().min(1)).min(1).max(1000),
    parentSnapshotId: z.string().max(64),
    hostname: z.string().max(MAX_LABEL_LENGTH),
    excludes: z.array(z.string()).max(1000),
    complete: z.boolean(),
  })
  .refine(
    ({ paths, excludes }) => Buffer.byteLength([...paths, ...excludes].join('')) <= MAX_COMMIT_TEXT_BYTES,
    `paths and excludes may take ${MAX_COMMIT_TEXT_BYTES} bytes in all`,
  );

export function repositoryService(services: Services): wire.RepositoryServiceServer {
  const { clock, commits, log, repositories } = services;
  const { ignoresMd5 } = services.fleetStorage;
  const packOrder = ignoresMd5 ? packContent.extend({ md5: z.instanceof(Buffer) }) : packContent;
  /** An agent signs a pack anew for each try, so an outage of storage would otherwise use up quotas. */
  const claimed = new LRUCache<string, true>({ max: CLAIMS_REMEMBERED, ttl: URL_LIFETIME });
  const onTheWire = ({ url, headers, expiresAt }: SignedRequest): wire.SignedUrl => ({
    url,
    headers,
    validSeconds: Math.max(0, Math.floor((expiresAt.getTime() - clock.now().getTime()) / SECOND)),
  });

  return {
    open: unary(log, async ({ access }, call) => {
      const owner = await readable(services, (await identify(services, call)).agent, access);
      await repositories.ensure(owner);
      return { password: repositories.credentials(owner).password, deviceId: owner.device_id, ignoresMd5 };
    }),

    list(call) {
      streamListing(services, call).then(
        () => call.end(),
        (error: unknown) => call.cancelled || call.emit('error', statusFor(error, log)),
      );
    },

    signReads: unary(log, async (request, call) => {
      const owner = await readable(services, (await identify(services, call)).agent, request.access);
      const { keys } = checked(readsRequest, request);
      const signed: SignedRequest[] = [];
      for (const batch of batchesOf(keys, KEYS_PER_TURN)) {
        if (signed.length > 0) await setImmediate();
        signed.push(...(await Promise.all(batch.map((key) => repositories.signGet(owner, key)))));
      }
      return { urls: signed.map(onTheWire) };
    }),

    signPack: unary(log, async (request, call) => {
      const { agent } = await identify(services, call);
      const content = checked(packOrder, request);
      if (request.key !== keyOf('data', content.sha256.toString('hex'))) throw errors.packs_only();
      await renewBackupLease(services, leaseFrom(agent, request.lease));
      const signed = await repositories.signPut(agent, request.key, content);
      const claim = `${agent.device_id} ${request.key} ${content.size}`;
      if (!claimed.has(claim)) {
        await claimSpace(services, agent, content.size);
        claimed.set(claim, true);
      }
      return { url: onTheWire(signed) };
    }),

    commit: unary(log, async (request, call) => {
      const { agent } = await identify(services, call);
      const commit = await commits.commit(leaseFrom(agent, request.lease), checked(commitOrder, request));
      return { snapshotId: commit.snapshot_id, ...commit.figures };
    }),
  };
}

/** Quotas go last, so that a pack which is refused for another reason does not count against them. */
async function claimSpace(services: Services, { tenant_id, device_id }: Owner, bytes: number): Promise<void> {
  await services.reserve.claim(bytes);
  await claimDeviceQuota(services, device_id, bytes);
  await claimQuota(services, tenant_id, bytes).catch(async (error: unknown) => {
    await releaseDeviceQuota(services, device_id, bytes);
    throw error;
  });
}

/** The one place that decides whose repository an agent may read. */
async function readable(
  services: Services,
  agent: Agent,
  access: wire.ReadAccess | undefined,
): Promise<Owner & { reader: 'backup' | 'other' }> {
  const job = access?.lease && (await heldJob(services, leaseFrom(agent, access.lease)));
  const device_id = access?.deviceId || agent.device_id;
  if (device_id !== agent.device_id && job?.restore?.from_device_id !== device_id) {
    throw errors.repository_forbidden();
  }
  return { tenant_id: agent.tenant_id, device_id, reader: job?.kind === 'backup' ? 'backup' : 'other' };
}

async function streamListing(
  services: Services,
  call: ServerWritableStream<wire.ListRequest, wire.ListResponse>,
): Promise<void> {
  const gone = new AbortController();
  call.on('cancelled', () => gone.abort());
  const owner = await readable(services, (await identify(services, call)).agent, call.request.access);
  const { folder } = checked(listRequest, call.request);

  let objects: wire.ListedObject[] = [];
  for await (const object of services.repositories.list(owner, folder, owner.reader)) {
    if (objects.push(object) < OBJECTS_PER_BATCH) continue;
    if (!call.write({ objects })) await once(call, 'drain', { signal: gone.signal });
    objects = [];
  }
  if (objects.length > 0) call.write({ objects });
}
