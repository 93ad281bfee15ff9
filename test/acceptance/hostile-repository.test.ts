import { randomBytes } from 'node:crypto';
import { status } from '@grpc/grpc-js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { verifyCommit } from '../../shared/backup/verify-commit.js';
import { DAY } from '../../shared/clock.js';
import { idOf, keyOf } from '../../shared/repository/layout.js';
import { encodeHeader, sealHeader } from '../../shared/repository/pack.js';
import type { Repository } from '../../shared/repository/repository.js';
import { compress } from '../../shared/repository/zstd.js';
import { GIB, MIB } from '../../shared/sizes.js';
import { Rig } from '../harness/coordinator-rig.js';
import { memoryRepository, storeForgedPack } from '../harness/forge.js';
import { until } from '../harness/processes.js';

const rig = new Rig();
beforeAll(() => rig.open({ BKP_THREAD_MEMORY_BYTES: String(768 * MIB) }));
afterAll(() => rig.close());

const overMemory = expect.stringContaining('BKP_THREAD_MEMORY_BYTES');

/** A tree of one entry, with `filling` repeated inside it. It takes a few kilobytes in storage. */
async function storeBomb(repository: Repository, [start, filling, end]: string[], bytes: number) {
  const middle = Buffer.alloc(bytes - (bytes % filling!.length), filling);
  const tree = Buffer.concat([
    Buffer.from(`{"nodes":[{"name":"a","type":"fifo",${start}`),
    middle,
    Buffer.from(`${end}}]}\n`),
  ]);
  const id = idOf(tree);
  await storeForgedPack(repository, [
    { id, type: 'tree', stored: compress(tree), uncompressedLength: tree.length },
  ]);
  return id;
}

/** A pack of 400,000 empty blobs, each of which takes more memory in an index than it takes in storage. */
async function storeCrowdedPack({ cipher, storage }: Repository) {
  const entry = encodeHeader([{ id: '00'.repeat(32), type: 'data', length: 32, uncompressedLength: 0 }]);
  const header = randomBytes(400_000 * entry.length);
  for (let at = 0; at < header.length; at += entry.length) entry.copy(header, at, 0, 5);
  const bytes = Buffer.concat([Buffer.alloc(400_000 * 32), sealHeader(cipher, header)]);
  await storage.create(keyOf('data', idOf(bytes)), bytes);
}

test.for([
  ['empty objects', ['"x":[', '{},', '{}]']],
  ['open brackets', ['"x":', '[', '']],
  ['false seams', ['"x":[{', '},{"name":""', '}]']],
] as const)(
  'a listing that inflates to 200 MiB of %s is refused, while another device is backed up',
  async ([, parts]) => {
    const { agent, lease } = await rig.startBackup();
    const tree = await storeBomb(await agent.repositoryUnder(lease), [...parts], 200 * MIB);
    await Promise.all([
      expect(agent.commit(lease, tree)).rejects.toMatchObject({ code: status.DATA_LOSS }),
      rig.backedUpAgent(),
    ]);
  },
);

test('listings that inflate without end are refused by what their headers state', async () => {
  const repository = await memoryRepository();
  const bombs = Array.from({ length: 20 }, (_, number) => idOf(Buffer.of(number)));
  const root = Buffer.from(
    `${JSON.stringify({ nodes: bombs.toSorted().map((id) => ({ name: id, type: 'dir', subtree: id })) })}\n`,
  );
  await storeForgedPack(repository, [
    { id: idOf(root), type: 'tree', stored: root },
    ...bombs.map((id) => ({ id, type: 'tree' as const, uncompressedLength: GIB })),
  ]);
  await expect(verifyCommit(repository, { tree: idOf(root) })).rejects.toThrow('100 times their stored size');
});

test('a repository that outgrows a thread ends only its own work, and its locks still move on', async () => {
  const small = await rig.addCoordinator({ BKP_THREAD_MEMORY_BYTES: String(160 * MIB) });
  // The first one's threads were started under a higher limit.
  await rig.services.rounds.close();
  const { agent, link } = await rig.backedUpAgent();
  await rig.run(agent.deviceId);
  const lease = (await link.next('job')).lease!;
  const repository = await agent.repositoryUnder(lease);
  for (let pack = 0; pack < 6; pack++) await storeCrowdedPack(repository);

  const there = agent.with({ address: small.address });
  await expect(there.commit(lease, await agent.upload(lease, 'more'))).rejects.toMatchObject({
    code: status.FAILED_PRECONDITION,
    details: overMemory,
  });
  const { body } = await small.api.request(
    'GET',
    `/api/devices/${agent.deviceId}/snapshots/latest/entries?path=/`,
  );
  expect(body.error.message).toEqual(overMemory);
  const other = await rig.startBackup();
  await other.agent
    .with({ address: small.address })
    .commit(other.lease, await other.agent.upload(other.lease, 'x'));

  const record = async () => (await rig.context.db.repositories.findOne({ _id: agent.deviceId }))!;
  const before = await record();
  rig.clock.advance(15 * DAY);
  await until(async () => (await record()).problem);
  expect(await record()).toMatchObject({ problem: overMemory });
  expect((await record()).locked_until.getTime()).toBeGreaterThan(before.locked_until.getTime());
});
