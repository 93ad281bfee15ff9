import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { RepositoryGateway } from '../../agent/repository/gateway.js';
import { PauseJournal } from '../../plugins/runner/journal.js';
import { decodeEnrollmentToken, encodeEnrollmentToken } from '../../shared/enrollment-token.js';
import { SignedUrlClient } from '../../shared/storage/signed-client.js';
import { TestAgent } from '../harness/agent.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { residentBytes, until } from '../harness/processes.js';

const fleet = useFleet('folder');
const someSource = () => [filesSource('data', folderWith({ a: 'abc' }))];
const failure = (words: string) => ({ code: 1, stderr: expect.stringContaining(words) });

test('a token enrols one device, and only with the coordinator that it names', async () => {
  const device = await TestDevice.add(fleet, []);
  const token = await device.token();
  const stranger = encodeEnrollmentToken({
    ...decodeEnrollmentToken(token),
    caFingerprint: Buffer.alloc(32),
  });
  const { agent } = device;
  expect(await agent.bkp(['agent'])).toMatchObject(failure('not enrolled'));
  expect(await agent.bkp(['enroll', token.slice(0, -3)])).toMatchObject(
    failure('not a whole enrolment token'),
  );
  expect(await agent.bkp(['enroll', stranger])).toMatchObject(failure('is not the coordinator'));
  expect(await agent.bkp(['enroll', token])).toMatchObject({ code: 0 });
  expect(await agent.bkp(['enroll', token])).toMatchObject(failure('already enrolled'));

  const second = new TestAgent();
  expect(await second.bkp(['enroll', token])).toMatchObject(failure('token'));
  expect(existsSync(join(second.folder, 'identity.json'))).toBe(false);
});

test('a folder has one agent, which stays small and remembers its sources’ sizes over a restart', async () => {
  const device = await TestDevice.start(fleet, someSource());
  const { agent } = device;
  await device.backUp();
  await device.call('PATCH', '', { sources: [filesSource('renamed', folderWith({ a: 'abcd' }))] });
  await device.backUp();
  expect(await agent.bkp(['agent'])).toMatchObject(failure('already running'));
  expect(residentBytes(agent.pid)).toBeLessThan(100e6);
  expect((await agent.bkp(['status'])).stdout).toContain('running, connected');

  await agent.stop('SIGKILL');
  expect(await agent.status()).toMatchObject({
    device_id: device.id,
    running: false,
    connected: false,
    working_copies: [{ source: 'renamed', bytes: 4 }],
    last_job: { kind: 'backup', errors: [] },
  });
});

test('an agent that starts resumes what its journal holds, and shows what it cannot', async () => {
  const device = await TestDevice.add(fleet, []);
  const { agent } = device;
  await agent.bkp(['enroll', await device.token()]);
  const journal = new PauseJournal(join(agent.folder, 'paused'));
  journal.write({ version: 1, source: filesSource('known', '/data'), notes: [] });
  journal.write({ version: 1, source: { name: 'stuck', plugin: 'removed', config: {} }, notes: [] });
  agent.start();
  const complaints = () => agent.output.split('is not installed').length - 1;
  await until(() => complaints() >= 2);
  expect((await agent.status()).paused_sources).toEqual(['stuck']);
});

test('a certificate that is due is replaced along with its key, and the new one works', async () => {
  const device = await TestDevice.add(fleet, someSource());
  const { agent } = device;
  await agent.bkp(['enroll', await device.token()]);
  const before = agent.readState('identity.json');
  agent.editState('identity.json', { renew_after: new Date(0) });
  agent.start();
  await until(() => agent.readState('identity.json').key_pem !== before.key_pem);
  expect(agent.readState('identity.json').certificate_pem).not.toBe(before.certificate_pem);

  await agent.stop();
  agent.start();
  expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
});

test('an agent whose device is enrolled elsewhere stops, says why, and can read no more', async () => {
  const device = await TestDevice.start(fleet, someSource());
  await device.backUp();
  await new TestAgent().bkp(['enroll', await device.token()]);
  expect(await device.agent.exited()).toBe(1);
  expect(device.agent.output).toContain('no longer accepts this agent');
  expect(await device.agent.bkp(['snapshots'])).toMatchObject({ code: 1, stdout: '' });
});

test("with all that it holds, a device can neither read another's objects nor replace its own", async () => {
  const [mine, theirs] = await Promise.all([1, 2].map(() => TestDevice.start(fleet, someSource())));
  await Promise.all([mine!.backUp(), theirs!.backUp()]);
  const identity = mine!.agent.readState('identity.json');
  const urls = new SignedUrlClient(identity.ca_pem);
  const gatewayTo = (deviceId: string) => {
    const gateway = new RepositoryGateway(identity, { deviceId, lease: undefined });
    onTestFinished(() => gateway.close());
    return gateway;
  };
  onTestFinished(() => urls.close());

  const refused = { permanent: true };
  await expect(gatewayTo(theirs!.id).password()).rejects.toMatchObject(refused);
  await expect(gatewayTo(theirs!.id).signRead('config')).rejects.toMatchObject(refused);
  await expect(gatewayTo(mine!.id).signRead(`../${theirs!.id}/config`)).rejects.toMatchObject(refused);

  const config = await gatewayTo(mine!.id).signRead('config');
  const before = await urls.get('config', config);
  await expect(urls.put('config', config, Buffer.from('other'))).rejects.toMatchObject({
    code: 'storage_denied',
  });
  expect(await urls.get('config', config)).toEqual(before);
});
