import { generateKeyPairSync } from 'node:crypto';
import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { DAY } from '../../shared/clock.js';
import { decodeEnrollmentToken, encodeEnrollmentToken } from '../../shared/enrollment-token.js';
import { makeKey, ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';
import { until } from '../harness/processes.js';

const rig = useRig();
const unauthenticated = { code: status.UNAUTHENTICATED };

test('of many keys that race for one token, exactly one is enrolled', async () => {
  const token = await rig.tokenFor(await rig.addDevice());
  const tries = await Promise.allSettled(Array.from({ length: 8 }, () => ScriptedAgent.enroll(token)));
  const outcomes = tries.map((each) => (each.status === 'fulfilled' ? status.OK : each.reason.code));
  expect(outcomes.sort()).toEqual([status.OK, ...Array(7).fill(status.UNAUTHENTICATED)]);
});

test('a lost reply costs nothing: the same key gets the same certificate, until it is revoked', async () => {
  const [token, key] = [await rig.tokenFor(await rig.addDevice()), makeKey()];
  const first = await ScriptedAgent.enroll(token, key);
  expect((await ScriptedAgent.enroll(token, key)).identity).toEqual(first.identity);

  await rig.api.post(`/api/agents/${first.agentId}/revoke`);
  await expect(ScriptedAgent.enroll(token, key)).rejects.toMatchObject(unauthenticated);
});

test('a token is refused with another secret, after its device is deleted, and after a day', async () => {
  const token = await rig.tokenFor(await rig.addDevice());
  const guess = encodeEnrollmentToken({ ...decodeEnrollmentToken(token), secret: Buffer.alloc(32) });
  await expect(ScriptedAgent.enroll(guess)).rejects.toMatchObject(unauthenticated);

  const device = await rig.addDevice();
  const orphaned = await rig.tokenFor(device);
  await rig.api.call('DELETE', `/api/devices/${device}`);
  await expect(ScriptedAgent.enroll(orphaned)).rejects.toMatchObject(unauthenticated);

  rig.clock.advance(DAY);
  await expect(ScriptedAgent.enroll(token)).rejects.toMatchObject(unauthenticated);
});

test('a key of the wrong kind is refused without spending the token', async () => {
  const device = await rig.addDevice();
  const token = await rig.tokenFor(device);
  const edwards = generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'der' });
  for (const publicKey of [edwards, Buffer.from('nonsense')]) {
    const attempt = ScriptedAgent.enroll(token, { publicKey, privateKey: '' });
    await expect(attempt).rejects.toMatchObject({ code: status.INVALID_ARGUMENT });
  }
  expect((await ScriptedAgent.enroll(token)).deviceId).toBe(device);
});

test('without a certificate, nothing but enrolment answers', async () => {
  const { address, ca } = await rig.addAgent();
  const stranger = new ScriptedAgent(address, ca);
  const lease = { jobId: 'any', fence: 1 };
  const calls = [
    () => stranger.renew(),
    () => stranger.open(),
    () => stranger.list(),
    () => stranger.signRead('config'),
    () => stranger.signPack(lease, 'config', Buffer.from('x')),
    () => stranger.commit(lease, 'ab'.repeat(32)),
  ];
  for (const call of calls) await expect(call()).rejects.toMatchObject(unauthenticated);
  expect(await stranger.greet().ended).toMatchObject(unauthenticated);
});

test('revoking on one coordinator cuts the stream and the open connection on another', async () => {
  const other = await rig.addCoordinator();
  const agent = await rig.addAgent();
  const link = await agent.connect();
  await agent.open();

  await other.api.post(`/api/agents/${agent.agentId}/revoke`);
  expect(await link.ended).toMatchObject(unauthenticated);
  await expect(agent.open()).rejects.toMatchObject(unauthenticated);
  await other.stop();
});

test("an agent's newer stream ends its older one, and it is offline once that closes too", async () => {
  const agent = await rig.addAgent();
  const isOnline = async () =>
    (await rig.api.get<{ online: boolean }>(`/api/devices/${agent.deviceId}`)).online;
  const [older, newer] = [await agent.connect(), await agent.connect()];
  expect(await older.ended).toMatchObject({ code: status.ABORTED });
  expect(await isOnline()).toBe(true);
  newer.drop();
  await until(async () => !(await isOnline()));
});

test('an agent of another protocol version is told to upgrade', async () => {
  const { code, details } = await (await rig.addAgent()).greet({ protocolVersion: 2 }).ended;
  expect([code, details]).toEqual([status.FAILED_PRECONDITION, expect.stringContaining('Upgrade')]);
});

test('renewal keeps the certificate that asked, retires older ones, and outlasts their expiry', async () => {
  const first = await rig.addAgent();
  const second = await first.renew();
  await first.open();

  rig.clock.advance(200 * DAY);
  const third = await second.renew();
  await expect(first.open()).rejects.toMatchObject(unauthenticated);

  rig.clock.advance(200 * DAY);
  await expect(second.open()).rejects.toMatchObject(unauthenticated);
  expect((await third.open()).deviceId).toBe(first.deviceId);
  // TLS goes by the real time, to which later certificates would not be valid yet.
  rig.clock.advance(-400 * DAY);
});
