import { randomBytes, randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MongoClient } from 'mongodb';
import retry from 'p-retry';
import type { Job } from '../../coordinator/jobs/job.js';
import { MINUTE, SECOND } from '../../shared/clock.js';
import { TestCoordinator } from '../harness/coordinator.js';
import { startMinio, type Minio } from '../harness/minio.js';
import { Relay } from '../harness/relay.js';
import { startReplicaSet } from '../harness/replica-set.js';
import { Device } from './device.js';
import { Disk } from './disk.js';
import type { Finding } from './findings.js';
import { Service } from './service.js';

export const COORDINATORS = 3;
const LEASE = 10 * SECOND;
const ANSWER_WAIT = 10 * SECOND;

/** Real processes all: a replica set, MinIO, coordinators and agents, with a relay on each link between them. */
export class Fleet {
  readonly findings: Finding[] = [];
  readonly devices: Device[] = [];
  readonly coordinators: { process: TestCoordinator; service: Service; link: Relay }[] = [];
  storage!: { minio: Minio; disk: Disk; link: Relay };
  tenant = '';
  private database!: Awaited<ReturnType<typeof startReplicaSet>>;
  private client?: MongoClient;
  private readonly databaseLinks = new Map<number, Relay>();

  constructor(readonly folder: string) {}

  /** For a request that must not be repeated. */
  get api() {
    return this.coordinators[0].process.api;
  }

  async start(seed: string, devices: number) {
    await Promise.all([this.startDatabase(), this.startStorage()]);
    await this.startCoordinators();
    this.tenant = (await this.api.post('/api/tenants', { name: 'Acme' })).id;
    for (let n = 0; n < devices; n++) this.devices.push(new Device(this, `device-${n}`, seed));
    await Promise.all(this.devices.map((device) => device.enroll()));
  }

  /** For when no fault is under way. On a busy machine an election can come by itself, so it tries again. */
  call<Body>(method: string, path: string, body?: object) {
    return retry(() => this.api.call<Body>(method, path, body), {
      maxRetryTime: MINUTE,
      retries: Infinity,
      factor: 1,
    });
  }

  /** A device's jobs that still hold what only running ones should. The API does not show that. */
  leftovers(device_id: string) {
    const $or = [{ slot: { $exists: true } }, { unrecorded: true as const }, { 'commits.stored': false }];
    this.client ??= new MongoClient(this.database.url);
    return this.client.db('bkp').collection<Job>('jobs').distinct('_id', { device_id, $or });
  }

  /** Asks any coordinator. Undefined if that one refuses, or does not answer. */
  tryCall<Body>(method: string, path: string, body?: object) {
    const { api } = this.coordinators[randomInt(COORDINATORS)].process;
    const answer = api.call<Body>(method, path, body).catch(() => undefined);
    return Promise.race([answer, sleep(ANSWER_WAIT, undefined)]);
  }

  async primary() {
    const member = await this.database.primary();
    return { member, link: this.databaseLinks.get(member.port)! };
  }

  saveLogs() {
    for (const { service } of [...this.coordinators, ...this.devices])
      writeFileSync(join(this.folder, `${service.name}.log`), service.program.output);
  }

  private async startDatabase() {
    const advertise = async (port: number) => {
      const link = await Relay.to(port);
      this.databaseLinks.set(port, link);
      return link.port;
    };
    this.database = await startReplicaSet({ advertise });
  }

  private async startStorage() {
    let disk!: Disk;
    const minio = await startMinio((data) => {
      disk = new Disk(data);
      return [];
    });
    this.storage = { minio, disk, link: await Relay.to(minio.port) };
  }

  private async startCoordinators() {
    const { minio, link } = this.storage;
    const settings = {
      ...minio.env,
      AWS_ENDPOINT_URL: `http://127.0.0.1:${link.port}`,
      BKP_STORAGE_URL: `${minio.lockedUrl}/fleet`,
      BKP_MONGO_URL: this.database.url,
      BKP_MASTER_KEY: randomBytes(32).toString('hex'),
      BKP_ADMIN_TOKEN: randomBytes(24).toString('hex'),
      BKP_LEASE_SECONDS: String(LEASE / SECOND),
    };
    for (let n = 0; n < COORDINATORS; n++) {
      const ports = { BKP_HTTP_PORT: String(8420 + 10 * n), BKP_GRPC_PORT: String(8421 + 10 * n) };
      const process = await TestCoordinator.create({ ...settings, ...ports });
      const service = new Service(`coordinator-${n}`, process, this.findings);
      this.coordinators.push({
        process,
        service,
        link: await Relay.to(Number(process.settings.BKP_GRPC_PORT)),
      });
    }
    const addresses = this.coordinators.map(({ link }) => `localhost:${link.port}`).join();
    for (const { process } of this.coordinators) process.settings.BKP_COORDINATOR_ADDRESSES = addresses;
    await Promise.all(this.coordinators.map(({ service }) => service.start()));
  }
}
