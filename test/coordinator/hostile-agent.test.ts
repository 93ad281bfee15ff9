import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { request } from 'node:https';
import { gzipSync } from 'node:zlib';
import { status } from '@grpc/grpc-js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_CALLS, MAX_CONNECTIONS, MAX_STREAMS } from '../../coordinator/gateway/caller.js';
import { URL_LIFETIME } from '../../coordinator/storage/fleet-storage.js';
import { AttemptLog, JobResult } from '../../shared/generated/bkp/v1/job.js';
import { Heartbeat } from '../../shared/generated/bkp/v1/link.js';
import { idOf, keyOf } from '../../shared/repository/layout.js';
import { KIB, MIB } from '../../shared/sizes.js';
import { useRig } from '../harness/coordinator-rig.js';
import { mutatedJson } from '../harness/mutations.js';
import { until } from '../harness/processes.js';
import { ENROLL, framed, HELLO, LINK, OPEN, RawConnection } from '../harness/raw-connection.js';

const rig = useRig();
const EMPTY = framed(Buffer.alloc(0));
const invalid = (words: string) => ({
  code: status.INVALID_ARGUMENT,
  details: expect.stringContaining(words),
});
const exhausted = { code: status.RESOURCE_EXHAUSTED };
const times = <T>(count: number, make: () => T) => Array.from({ length: count }, make);

test('a message that is too large, malformed, compressed or made of countless fields is refused', async () => {
  const agent = await rig.addAgent();
  const raw = await RawConnection.open(agent);
  const afterHello = (message: Buffer) => raw.call(LINK, Buffer.concat([HELLO, framed(message)]));
  const overflowing = Buffer.from('1a0b10ffffffffffffffffff01', 'hex');
  const bomb = framed(gzipSync(Buffer.alloc(4 * MIB)), { compressed: true });

  expect(await raw.call(LINK, framed(Buffer.alloc(0), { length: 2 ** 31 }))).toMatchObject(exhausted);
  expect(await raw.call(OPEN, framed(Buffer.alloc(257 * KIB)))).toMatchObject(invalid('262144 bytes'));
  expect(await raw.call(OPEN, framed(Buffer.from('0aff', 'hex')))).toMatchObject(invalid('cannot be read'));
  expect(await raw.call(OPEN, bomb, { 'grpc-encoding': 'gzip' })).toMatchObject(invalid('compressed'));
  expect(await afterHello(Buffer.alloc(100_000, '1200', 'hex'))).toMatchObject(invalid('10000 fields'));
  expect(await afterHello(overflowing)).toMatchObject(invalid('MAX_SAFE_INTEGER'));
  expect(await raw.call(OPEN, EMPTY)).toMatchObject({ code: status.OK });

  const stranger = await RawConnection.open({ address: agent.address, ca: agent.ca });
  expect(await stranger.call(ENROLL, framed(Buffer.alloc(17 * KIB)))).toMatchObject(exhausted);
});

test('half a message is not kept: its call is closed once it is refused, or comes a byte at a time', async () => {
  const raw = await RawConnection.open(await rig.addAgent());
  const start = framed(Buffer.alloc(0), { length: MIB });
  const late = raw.start(OPEN, { 'grpc-timeout': '20m' });
  late.stream.write(start);
  const dripping = raw.start(OPEN);
  dripping.stream.write(start);
  const drip = () => dripping.stream.write('x', (error) => error ?? drip());
  drip();
  expect(await late.status).toMatchObject({ code: status.DEADLINE_EXCEEDED });
  expect(await dripping.status).toMatchObject(invalid('too many pieces'));
  await Promise.all([late.closed, dripping.closed]);
});

test('an agent gets only so many streams, calls and connections, and others are still served', async () => {
  const agent = await rig.addAgent();
  const connections: RawConnection[] = [];
  while (connections.length < 4) connections.push(await RawConnection.open(agent));
  const firstEnd = (calls: { status: Promise<unknown> }[]) => Promise.race(calls.map((call) => call.status));

  expect(await firstEnd(times(MAX_STREAMS + 1, () => connections[0]!.start(LINK)))).toMatchObject(exhausted);
  const calls = connections.slice(1).flatMap((raw) => times(Math.ceil(MAX_CALLS / 3), () => raw.start(OPEN)));
  expect(await firstEnd(calls)).toMatchObject({
    ...exhausted,
    details: expect.stringContaining('256 calls'),
  });
  await rig.backedUpAgent();

  while (connections.length < MAX_CONNECTIONS + 4) connections.push(await RawConnection.open(agent));
  await Promise.all(connections.slice(0, 4).map(({ closed }) => closed));
  await until(async () => (await connections.at(-1)!.call(OPEN, EMPTY)).code === Number(status.OK));
});

test('strangers that stall do not keep others at their address from enrolling', async () => {
  const { address, ca } = await rig.addAgent();
  for (let count = 0; count < 4; count++) {
    const stranger = await RawConnection.open({ address, ca });
    times(3, () => stranger.start(ENROLL));
    expect(await stranger.call(ENROLL, framed(Buffer.from('0aff', 'hex')))).toMatchObject(invalid('be read'));
  }
  await rig.addAgent();
});

test('calls that are cancelled while they wait for their turn do not pile up', async () => {
  const raw = await RawConnection.open(await rig.addAgent());
  times(8, () => raw.start(OPEN));
  const expired = () => Promise.all(times(64, () => raw.start(OPEN, { 'grpc-timeout': '1m' })).map(ended));
  const ended = ({ stream, status }: ReturnType<typeof raw.start>) => status.finally(() => stream.close());
  await until(async () => (await expired()).some(({ details }) => details.includes('256 calls')));
});

test('a flood waits, while another device is backed up', async () => {
  const link = await (await rig.addAgent()).connect();
  const result = JobResult.create({ warnings: ['x'.repeat(MIB)] });
  // Over two minutes' worth.
  for (let count = 0; count < 60; count++) link.send({ $case: 'result', result });
  await until(() => link.inbox.length >= 7);
  await rig.backedUpAgent();
  expect(link.inbox.length).toBeLessThan(45);
});

test('forged sizes and times are cut to size, and a replayed result changes nothing', async () => {
  const { agent, link, lease } = await rig.startBackup();
  const most = Number.MAX_SAFE_INTEGER;
  const workingCopies = times(500, () => ({ source: 'x'.repeat(1000), bytes: most }));
  link.send({ $case: 'heartbeat', heartbeat: Heartbeat.create({ workingCopies }) });
  await link.progress(lease, most);
  await agent.commit(lease, await agent.upload(lease, 'content', { mtime: '9999-12-31T23:59:59Z' }));
  const log = AttemptLog.create({ written: most, lines: times(1000, () => ({ time: most, message: '\0' })) });
  await link.report(lease, { log, warnings: times(1000, () => 'again') });
  await rig.services.heartbeats.flush();

  const job = await rig.api.job(lease.jobId);
  expect(job).toMatchObject({
    state: 'succeeded',
    warnings: ['again'],
    finished_at: rig.clock.now().toISOString(),
  });
  await link.report(lease, { failures: [{ source: '', code: 'late', message: 'Late.', permanent: true }] });
  expect(await rig.api.job(lease.jobId)).toEqual(job);
  const device = `/api/devices/${agent.deviceId}`;
  await until(
    async () =>
      (await rig.api.get<{ working_copy_bytes: number }>(device)).working_copy_bytes === 100 * 2 ** 50,
  );
  for (const path of [
    `/api/jobs/${lease.jobId}/log`,
    '/api/agents',
    '/api/tenants',
    `/api/storage/projection?tenant=${rig.tenant}`,
  ])
    expect([path, (await rig.api.request('GET', path)).status]).toEqual([path, 200]);
});

test('a replayed URL takes the space of one upload, and none once it has expired', async () => {
  const { agent, lease } = await rig.startBackup();
  const pack = randomBytes(1000);
  const url = await agent.signPack(lease, keyOf('data', idOf(pack)), pack);
  let cut = 0;
  for (let count = 0; count < 5; count++) {
    const headers = { 'content-length': pack.length };
    request(url.url, { method: 'PUT', headers, ca: agent.ca, agent: false })
      .on('error', () => cut++)
      .write(pack.subarray(0, 999));
  }
  await until(() => cut === 4);
  expect((await agent.http('PUT', url, pack)).status).toBe(200);
  const stored = () =>
    readdirSync(rig.repositoryFolder(agent.deviceId), { recursive: true, encoding: 'utf8' });
  await until(() => stored().filter((name) => name.includes(idOf(pack))).length === 1);
  rig.clock.advance(URL_LIFETIME + 1);
  expect((await agent.http('PUT', url, pack)).status).toBe(403);
});

test('a forged cursor gives a page or a refusal', async () => {
  const device = await rig.addDevice();
  const forged = mutatedJson(fc.constant(['name', device, 'a'])).map((json) =>
    Buffer.from(json).toString('base64url'),
  );
  for (const cursor of fc.sample(forged, { seed: 1, numRuns: 20 }))
    expect([200, 400]).toContain(
      (await rig.api.request('GET', `/api/devices?sort=name&cursor=${cursor.slice(0, 4000)}`)).status,
    );
});
