import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { SECOND } from '../../shared/clock.js';
import { KIB, MIB } from '../../shared/sizes.js';
import { TestAgent } from '../harness/agent.js';
import { describeTree } from '../harness/compare.js';
import { TestCoordinator } from '../harness/coordinator.js';
import { filesSource, folderWith, TestDevice, type Fleet } from '../harness/device.js';
import { MeteredLink } from '../harness/metered-link.js';
import { startMinio, type Minio } from '../harness/minio.js';
import { isAlive, until } from '../harness/processes.js';
import { PROXY_PASSWORD, startProxy } from '../harness/proxy.js';
import { scratchFolder } from '../harness/scratch.js';
import { noise, Workbench } from '../harness/workbench.js';

const SIZE = Number(process.env.UPLOAD_MIB ?? 128) * MIB;
/** Three packs can be under way. */
const MOST_AT_STAKE = 3 * 20 * MIB;

const fleet = {} as Fleet;
let minio: Minio;
let link: MeteredLink;

beforeAll(async () => {
  minio = await startMinio();
  // Only agents use signed URLs.
  link = await MeteredLink.to(minio.env.AWS_ENDPOINT_URL, (request) => request.includes('X-Amz-Signature='));
  fleet.coordinator = await TestCoordinator.start({
    ...minio.env,
    AWS_ENDPOINT_URL: link.endpoint,
    BKP_STORAGE_URL: `${minio.lockedUrl}/fleet`,
    BKP_LEASE_SECONDS: '8',
  });
  fleet.tenant = (await fleet.coordinator.api.post('/api/tenants', { name: 'Acme' })).id;
});
afterEach(() => link.reset());
afterAll(async () => {
  await fleet.coordinator?.dispose();
  link?.close();
  await minio?.stop();
});

const mebibytes = (bytes: number) => `${(bytes / MIB).toFixed(1)} MiB`;

function manyFiles() {
  const names = Array.from({ length: SIZE / (64 * KIB) }, (_, file) => `${file % 50}/${file}`);
  return Object.fromEntries(names.map((name) => [name, 64 * KIB]));
}

/** A device whose first backup has just lost its link, with nine tenths of the data sent. */
async function cutAtNineTenths(files: Record<string, number>) {
  const data = folderWith(files);
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  const cut = new Promise<void>((resolve) => {
    link.onPassed = ({ up }) => up >= 0.9 * SIZE && resolve(link.cut());
  });
  const jobId = await device.queueBackup();
  await cut;

  async function expectLittleSentAgain(what: string) {
    const { up, down } = link.passed;
    console.log(`${what}: ${mebibytes(up - SIZE)} of ${mebibytes(SIZE)} sent again, ${mebibytes(down)} read`);
    expect(up - SIZE).toBeLessThan(MOST_AT_STAKE);
    expect(down).toBeLessThan(SIZE / 100);
    const target = scratchFolder();
    await device.restic('restore', 'latest', '--path', data, '--target', target);
    expect(describeTree(join(target, data))).toEqual(describeTree(data));
  }
  return { device, agent: device.agent, jobId, expectLittleSentAgain };
}

test.for([
  ['One file', () => ({ huge: SIZE })],
  ['Many files', manyFiles],
] as const)('%s: a backup that a reboot cut at nine tenths sends little again', async ([what, files]) => {
  const { agent, jobId, expectLittleSentAgain } = await cutAtNineTenths(files());
  const [job] = agent.jobProcesses();
  process.kill(job!, 'SIGSTOP');
  await agent.stop('SIGKILL');
  process.kill(job!, 'SIGKILL');
  await until(() => !isAlive(job!));
  rmSync(agent.env.BKP_CACHE_DIR!, { recursive: true, force: true });
  link.mend();
  agent.start();

  expect(await fleet.coordinator.api.finishedJob(jobId)).toMatchObject({ state: 'succeeded', attempts: 2 });
  await expectLittleSentAgain(`${what}, reboot`);
});

test('what a job that was given up had sent outlasts maintenance, and the next job builds on it', async () => {
  const { device, agent, jobId, expectLittleSentAgain } = await cutAtNineTenths({ huge: SIZE });
  await fleet.coordinator.api.post(`/api/jobs/${jobId}/cancel`);
  await until(() => agent.jobProcesses().length === 0);
  await maintain(device);
  link.mend();

  expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
  await expectLittleSentAgain('Later job, after maintenance');
});

async function maintain(device: TestDevice) {
  const lastRound = async () =>
    (await device.call<{ maintained_at: string | null }>('GET', '/repository')).maintained_at;
  const before = await lastRound();
  await device.call('POST', '/prune');
  await until(async () => (await lastRound()) !== before);
}

test('a backup and a restore get there over a link that breaks every 6 MiB', async () => {
  const data = folderWith({ large: 40 * MIB });
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  link.lifetime = 6 * MIB;
  const backup = await device.backUp();
  expect(backup).toMatchObject({ state: 'succeeded' });
  const restore = await device.restore({ snapshot: backup.snapshots[0]!.id });
  expect(describeTree(join(restore.restored_to!, data))).toEqual(describeTree(data));

  const { up, down } = link.passed;
  console.log(`40 MiB over ${link.breaks} breaks: ${mebibytes(up)} up, ${mebibytes(down)} down`);
  expect(link.breaks).toBeGreaterThan(12);
  await device.restic('check', '--read-data');
});

test('the owner’s limits hold, and a request that outlasts the lease keeps it', async () => {
  const data = folderWith({ large: 5 * MIB });
  const flags = ['--limit-upload', '512', '--limit-download', '1 MiB/s'];
  const device = await TestDevice.start(fleet, [filesSource('data', data)], flags);

  /** By how many seconds, at most, the bytes on the wire were ahead of the limit. */
  async function lead(direction: 'up' | 'down', rate: number, work: () => Promise<object>) {
    const seconds: number[] = [];
    let start: number | undefined;
    let before = link.passed[direction];
    const first = before;
    let most = 0;
    link.onPassed = (passed) => {
      const elapsed = (performance.now() - (start ??= performance.now())) / SECOND;
      most = Math.max(most, passed[direction] - first - rate * elapsed);
      seconds[Math.floor(elapsed)] = (seconds[Math.floor(elapsed)] ?? 0) + passed[direction] - before;
      before = passed[direction];
    };
    expect(await work()).toMatchObject({ state: 'succeeded', attempts: 1 });
    console.log(
      `KiB ${direction} in each second: ${seconds.map((bytes) => Math.round(bytes / KIB)).join(' ')}`,
    );
    return most / rate;
  }
  expect(await lead('up', 512 * KIB, () => device.backUp())).toBeLessThan(0.5);
  const snapshot = (await device.snapshots())[0]!.id;
  expect(await lead('down', MIB, () => device.restore({ snapshot }))).toBeLessThan(1.5);
});

test('an agent enrols, connects, backs up and restores through a proxy, and names one that refuses', async () => {
  const proxy = await startProxy();
  const data = folderWith({ large: 20 * MIB });
  const agent = new TestAgent();
  const device = await TestDevice.add(fleet, [filesSource('data', data)], agent);
  const token = await device.token();
  const refusal = `The proxy ${proxy.address} (https_proxy) refused`;

  Object.assign(agent.env, proxy.variables(''));
  expect(await agent.bkp(['enroll'], token)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(refusal),
  });
  Object.assign(agent.env, proxy.variables());
  expect(await agent.bkp(['enroll'], token)).toMatchObject({ code: 0 });

  const tunnels = () => proxy.requests().filter((line) => line.startsWith('CONNECT')).length;
  const afterEnrolment = tunnels();
  agent.start();
  const backup = await device.backUp();
  const restore = await device.restore({ snapshot: backup.snapshots[0]!.id });
  expect(describeTree(join(restore.restored_to!, data))).toEqual(describeTree(data));
  // The link's, and one for each job's calls.
  expect(tunnels() - afterEnrolment).toBeGreaterThanOrEqual(3);
  for (const method of ['PUT', 'GET'])
    expect(proxy.requests()).toContainEqual(expect.stringContaining(`${method} ${link.endpoint}/`));

  await agent.stop();
  Object.assign(agent.env, proxy.variables(`bob:${PROXY_PASSWORD}@`));
  agent.start();
  await until(async () => (await agent.status()).link_error?.includes(refusal));
  expect(await agent.bkp(['snapshots'])).toMatchObject({ code: 1, stderr: expect.stringContaining(refusal) });
  await proxy.stop();
  await until(async () => (await agent.status()).link_error?.includes('(https_proxy) gave no connection'));
  expect(agent.output).not.toContain(PROXY_PASSWORD);
});

async function benchOn(endpoint: string, prefix: string, size: number) {
  const bench = new Workbench({ large: noise(size) });
  Object.assign(bench.env, minio.env, { AWS_ENDPOINT_URL: endpoint, BKP_REPO: `${minio.url}/${prefix}` });
  async function roundTrip(...flags: string[]) {
    const target = bench.newTarget();
    await bench.json('init');
    await bench.json('backup', bench.source, ...flags);
    await bench.json('restore', 'latest', '--target', target, ...flags);
    expect(describeTree(join(target, bench.source))).toEqual(describeTree(bench.source));
  }
  return { bench, roundTrip };
}

test('on its own, bkp gets there within its limits over a link that keeps breaking', async () => {
  const own = await MeteredLink.to(minio.env.AWS_ENDPOINT_URL);
  onTestFinished(() => own.close());
  own.lifetime = 6 * MIB;
  const { roundTrip } = await benchOn(own.endpoint, 'breaking', 20 * MIB);
  await roundTrip('--limit-upload', '200Mbit', '--limit-download', '20M');
  expect(own.breaks).toBeGreaterThan(5);
});

test('on its own, bkp reaches a bucket through a proxy, and names one that refuses', async () => {
  const proxy = await startProxy();
  const { bench, roundTrip } = await benchOn(minio.env.AWS_ENDPOINT_URL, 'proxied', 4 * MIB);
  Object.assign(bench.env, proxy.variables());
  await roundTrip();
  expect(proxy.requests()).toContainEqual(expect.stringMatching(/^PUT http:.*\/proxied\/data\//));

  Object.assign(bench.env, proxy.variables(''));
  for (const scheme of ['http', 'https']) {
    bench.env.AWS_ENDPOINT_URL = minio.env.AWS_ENDPOINT_URL.replace('http', scheme);
    const { stderr } = await bench.bkp(['snapshots']);
    expect(stderr).toContain(`The proxy ${proxy.address} (${scheme}_proxy) refused`);
  }
});

test('limits hold for a folder too, and one that cannot be read is refused', async () => {
  const bench = await Workbench.with({ large: noise(2 * MIB) });
  const target = bench.newTarget();
  for (const args of [
    ['backup', bench.source, '--limit-upload', '1M'],
    ['restore', 'latest', '--target', target, '--limit-download', '1M'],
  ]) {
    const start = performance.now();
    await bench.json(...args);
    expect(performance.now() - start).toBeGreaterThan(1.8 * SECOND);
  }
  expect(describeTree(join(target, bench.source))).toEqual(describeTree(bench.source));
  expect((await bench.bkp(['snapshots', '--limit-download', '10Mb'])).stderr).toContain('10 Mbit for bits');
});
