import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { afterAll, beforeAll } from 'vitest';
import type { Context } from '../../coordinator/context.js';
import { collectionsOf } from '../../coordinator/database/collections.js';
import { readSettings } from '../../coordinator/settings.js';
import { Teardown } from '../../coordinator/teardown.js';
import { startCoordinator } from '../../coordinator/wiring.js';
import { CoordinatorApi, type ApiJob } from './coordinator-api.js';
import { ScriptedAgent } from './coordinator-client.js';
import { freePorts } from './coordinator.js';
import { silentLog, startMongo } from './mongo.js';
import { makeScratchFolder, removeFolder } from './scratch.js';

/** Stands still until a test moves it. */
export class ManualClock {
  time = new Date();

  now() {
    return this.time;
  }

  advance(milliseconds: number) {
    this.time = new Date(this.time.getTime() + milliseconds);
  }
}

/** A real database, a storage folder and a manual clock, with coordinators that run in this process. */
export class Rig {
  readonly clock = new ManualClock();
  readonly folder = makeScratchFolder();
  readonly storage = join(this.folder, 'storage');
  readonly masterKey = randomBytes(32).toString('hex');
  private readonly teardown = new Teardown(silentLog);
  mongo!: Awaited<ReturnType<typeof startMongo>>;
  context!: Context;
  /** Of the first coordinator. */
  api!: CoordinatorApi;
  tenant!: string;
  services!: Awaited<ReturnType<typeof startCoordinator>>;

  async open(overrides: Record<string, string> = {}) {
    this.mongo = await startMongo();
    const client = await MongoClient.connect(this.mongo.urlOf('fleet'));
    this.teardown.add(() => client.close());
    const { timing } = readSettings({});
    this.context = { db: collectionsOf(client.db()), clock: this.clock, log: silentLog, timing };
    ({ api: this.api, services: this.services } = await this.addCoordinator(overrides));
    this.tenant = await this.addTenant();
  }

  async addCoordinator(overrides: Record<string, string> = {}) {
    const port = await freePorts(3);
    const token = randomBytes(24).toString('hex');
    const settings = readSettings({
      BKP_STATE_DIR: join(this.folder, String(port)),
      BKP_HTTP_PORT: String(port),
      BKP_GRPC_PORT: String(port + 1),
      BKP_MONGO_URL: this.mongo.urlOf('fleet'),
      BKP_STORAGE_URL: this.storage,
      BKP_MASTER_KEY: this.masterKey,
      BKP_ADMIN_TOKEN: token,
      // Tests tick the scheduler themselves.
      BKP_SCHEDULER_TICK_SECONDS: '3600',
      ...overrides,
    });
    const teardown = new Teardown(silentLog);
    this.teardown.add(() => teardown.run(), 60_000);
    const services = await startCoordinator(settings, { clock: this.clock, log: silentLog, teardown });
    const api = new CoordinatorApi(`http://127.0.0.1:${port}`, token);
    return { api, services, address: `localhost:${port + 1}`, stop: () => teardown.run() };
  }

  async addTenant() {
    return (await this.api.post('/api/tenants', { name: randomUUID() })).id;
  }

  async addDevice({ sources = ['home'], tenant = this.tenant, schedule = null as string | null } = {}) {
    const device = await this.api.post(`/api/devices?tenant=${tenant}`, {
      name: randomUUID(),
      schedule,
      sources: sources.map((name) => ({ name, plugin: 'files', config: { paths: [`/${name}`] } })),
    });
    return device.id;
  }

  async tokenFor(device: string) {
    return (await this.api.post<{ token: string }>(`/api/devices/${device}/enrollment`)).token;
  }

  /** An enrolled agent of a new device, not yet connected. */
  async addAgent(device?: Parameters<Rig['addDevice']>[0]) {
    return ScriptedAgent.enroll(await this.tokenFor(await this.addDevice(device)));
  }

  run(device: string) {
    return this.api.post<ApiJob>(`/api/devices/${device}/run`);
  }

  /** An agent that has just been handed a backup. */
  async startBackup(device?: Parameters<Rig['addDevice']>[0]) {
    const agent = await this.addAgent(device);
    const link = await agent.connect();
    await this.run(agent.deviceId);
    return { agent, link, lease: (await link.next('job')).lease! };
  }

  /** An agent whose device has one snapshot. */
  async backedUpAgent(device?: Parameters<Rig['addDevice']>[0]) {
    const { agent, link, lease } = await this.startBackup(device);
    const { snapshotId } = await agent.commit(lease, await agent.upload(lease, 'content'));
    await link.report(lease);
    return { agent, link, snapshotId };
  }

  repositoryFolder(device: string) {
    return join(this.storage, this.tenant, device);
  }

  async close() {
    await this.teardown.run();
    await this.mongo.stop();
    removeFolder(this.folder);
  }
}

/** One rig for all tests of a file. Each test makes devices of its own. */
export function useRig() {
  const rig = new Rig();
  beforeAll(() => rig.open());
  afterAll(() => rig.close());
  return rig;
}
