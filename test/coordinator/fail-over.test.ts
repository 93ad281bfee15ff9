import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { status } from '@grpc/grpc-js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { enroll } from '../../agent/enroll.js';
import { RepositoryGateway } from '../../agent/repository/gateway.js';
import { identityFile, learnAddresses, readIdentity, type Identity } from '../../agent/state/identity.js';
import { connectDatabase } from '../../coordinator/database/open.js';
import { MAX_ATTEMPTS, RECONNECT_SPREAD_PER_AGENT } from '../../coordinator/margins.js';
import { splitAddress } from '../../shared/address.js';
import { useRig } from '../harness/coordinator-rig.js';
import { freePorts } from '../harness/coordinator.js';
import { until } from '../harness/processes.js';
import { scratchFolder } from '../harness/scratch.js';

/** One name with two addresses. Coordinators listen on the second only. */
vi.mock('node:dns/promises', () => ({
  lookup: async (host: string) =>
    (host === 'fleet.test' ? ['127.0.0.2', '127.0.0.1'] : ['127.0.0.1']).map((address) => ({ address })),
}));

const rig = useRig();

async function enrolled(api = rig.api) {
  const folder = scratchFolder();
  const { token } = await api.post<{ token: string }>(`/api/devices/${await rig.addDevice()}/enrollment`);
  return { folder, identity: await enroll(folder, { token, policy: {}, force: false }) };
}

function gatewayOf(identity: Identity) {
  const gateway = new RepositoryGateway(identity, { deviceId: identity.device_id, lease: undefined });
  onTestFinished(() => gateway.close());
  return gateway;
}

/** A TCP load balancer that gives its connections to these addresses in turn. One without an address is frozen. */
async function startBalancer(backends: (string | undefined)[]) {
  const open = new Set<Socket>();
  let turn = 0;
  const server = createServer((socket) => {
    open.add(socket.on('close', () => open.delete(socket)).on('error', () => undefined));
    const backend = backends[turn++ % backends.length];
    if (!backend) return void socket.resume();
    const onward = connect(splitAddress(backend).port, '127.0.0.1');
    pipeline(socket, onward, socket, () => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, open };
}

test('enrolment and calls find the one address that answers, under a name that the certificate holds for', async () => {
  const port = await freePorts(4);
  const addresses = [`127.0.0.1:${port + 3}`, `fleet.test:${port + 1}`];
  const own = { BKP_PUBLIC_HOST: 'localhost', BKP_GRPC_PORT: String(port + 1) };
  const other = await rig.addCoordinator({ ...own, BKP_COORDINATOR_ADDRESSES: addresses.join(',') });
  onTestFinished(other.stop);
  const { identity } = await enrolled(other.api);
  expect(identity.addresses).toEqual(addresses);
  await gatewayOf(identity).password();

  const link = (await rig.addAgent()).with({ address: `localhost:${port + 1}` }).greet();
  expect(await link.next('welcome')).toMatchObject({ addresses });
  const unlisted = { ...identity, addresses: [], coordinator: `unlisted.test:${port + 1}` };
  await expect(gatewayOf(unlisted).password()).rejects.toThrow(/unlisted.test.*altnames/);
});

test('behind a load balancer, calls pass a frozen coordinator, outlive a stopped one, and leave no connection', async () => {
  const { identity } = await enrolled();
  const other = await rig.addCoordinator();
  const { address, open } = await startBalancer([undefined, other.address, identity.coordinator]);
  const gateway = gatewayOf({ ...identity, coordinator: address, addresses: [address] });
  const password = await gateway.password();
  await other.stop();
  expect(await gateway.password()).toBe(password);
  gateway.close();
  await until(() => open.size === 0);
});

test('a list that leads nowhere leaves a device the address that gave it that list', async () => {
  const { folder, identity } = await enrolled();
  const nowhere = `127.0.0.1:${await freePorts(1)}`;
  const reached = identity.coordinator.replace('localhost', '127.0.0.1');
  learnAddresses(folder, [nowhere], reached);
  expect(readIdentity(folder)).toMatchObject({ addresses: [nowhere], coordinator: reached });
  await gatewayOf(readIdentity(folder)).password();
});

test('idle agents are told to return over a time that grows with the fleet', async () => {
  const [agent] = await Promise.all([rig.addAgent(), rig.addAgent(), rig.addAgent()]);
  await rig.services.switchboard.countFleet();
  const { reconnectSpreadMs } = await agent.greet().next('welcome');
  expect(reconnectSpreadMs).toBe((await rig.context.db.agents.countDocuments()) * RECONNECT_SPREAD_PER_AGENT);
});

test('attempts that never reached the agent are not spent', async () => {
  const { agent, lease } = await rig.startBackup();
  for (let lost = 0; lost < MAX_ATTEMPTS; lost++) {
    const link = await agent.connect({ reconnecting: true });
    expect((await link.next('job')).lease?.jobId).toBe(lease.jobId);
  }
});

test('a stream is ended once another is on record, so that its agent does not stay offline', async () => {
  const agent = await rig.addAgent();
  const link = await agent.connect();
  await link.settle();
  await rig.context.db.agents.updateOne({ _id: agent.agentId }, { $set: { link_id: null } });
  expect((await link.ended).code).toBe(status.ABORTED);
});

test("the database's URL cannot weaken what is written or read", async () => {
  const weak = '&w=1&journal=false&readConcernLevel=local&readPreference=secondary';
  const database = await connectDatabase(rig.mongo.urlOf('fleet') + weak);
  onTestFinished(() => database.client.close());
  const { writeConcern, readConcern, readPreference } = database.collection('jobs');
  expect(writeConcern).toMatchObject({ w: 'majority', j: true });
  expect([readConcern?.level, readPreference?.mode]).toEqual(['majority', 'primary']);
});

test('a device keeps the addresses that left its list, as last resorts', () => {
  const folder = scratchFolder();
  const keys = { key_pem: '', certificate_pem: '', ca_pem: '', renew_after: new Date().toISOString() };
  const names = { agent_id: '', device_id: '', device_name: '' };
  identityFile(folder).write({ version: 1, coordinator: 'a:1', ...names, ...keys });
  learnAddresses(folder, ['a:1', 'b:1', 'c:1'], 'a:1');
  learnAddresses(folder, ['a:1'], 'a:1');
  expect(readIdentity(folder)).toMatchObject({ addresses: ['a:1'], former_addresses: ['b:1', 'c:1'] });
  learnAddresses(folder, ['a:1', 'b:1'], 'a:1');
  expect(readIdentity(folder).former_addresses).toEqual(['c:1']);
});
