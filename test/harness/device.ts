import { randomBytes, randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect } from 'vitest';
import { TestAgent } from './agent.js';
import { BucketOwner } from './bucket-owner.js';
import type { ApiPage } from './coordinator-api.js';
import { TestCoordinator } from './coordinator.js';
import { startMinio, type Minio } from './minio.js';
import { runProgram } from './processes.js';
import { tool } from './programs.js';
import { scratchFolder } from './scratch.js';
import { startUploadGate, type UploadGate } from './upload-gate.js';

export interface Fleet {
  coordinator: TestCoordinator;
  tenant: string;
  /** These two only where storage is MinIO, whose bucket is under object lock. */
  gate: UploadGate;
  owner: BucketOwner;
}

/** One real coordinator, with one customer, for all the tests of a file or a `describe`. */
export function useFleet(storage: 'folder' | 'MinIO', settings: Record<string, string> = {}) {
  const fleet = {} as Fleet;
  let minio: Minio | undefined;
  beforeAll(async () => {
    let bucket = {};
    if (storage === 'MinIO') {
      minio = await startMinio();
      fleet.gate = await startUploadGate(minio.env.AWS_ENDPOINT_URL);
      bucket = {
        ...minio.env,
        AWS_ENDPOINT_URL: fleet.gate.endpoint,
        BKP_STORAGE_URL: `${minio.lockedUrl}/fleet`,
      };
      fleet.owner = new BucketOwner(minio.client, `${minio.lockedUrl}/fleet`);
    }
    fleet.coordinator = await TestCoordinator.start({ ...bucket, ...settings });
    fleet.tenant = (await fleet.coordinator.api.post('/api/tenants', { name: 'Acme' })).id;
  });
  afterAll(async () => {
    await fleet.coordinator?.dispose();
    fleet.gate?.close();
    await minio?.stop();
  });
  return fleet;
}

/** A scratch folder with these files. A number stands for that many random bytes. */
export function folderWith(files: Record<string, string | number>) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'number' ? randomBytes(content) : content);
  }
  return folder;
}

export function filesSource(name: string, path: string, more: object = {}) {
  return { name, plugin: 'files', config: { paths: [path], ...more } };
}

/** A device as its operator and its owner see it: the admin API on one side, a real agent on the other. */
export class TestDevice {
  private constructor(
    private readonly fleet: Fleet,
    readonly id: string,
    readonly agent: TestAgent,
  ) {}

  /** Known to the coordinator, but not enrolled. */
  static async add(fleet: Fleet, sources: object[], agent = new TestAgent()) {
    const device = { name: `device-${randomUUID()}`, schedule: null, sources };
    const { id } = await fleet.coordinator.api.post(`/api/devices?tenant=${fleet.tenant}`, device);
    return new TestDevice(fleet, id, agent);
  }

  /** Enrolled with these flags, and with its agent started. */
  static async start(fleet: Fleet, sources: object[], flags: string[] = [], agent = new TestAgent()) {
    const device = await TestDevice.add(fleet, sources, agent);
    // At low priority a job would wait for the tests that run beside it.
    expect(await agent.bkp(['enroll', '--priority=normal', ...flags], await device.token())).toMatchObject({
      code: 0,
    });
    agent.start();
    return device;
  }

  call<Body = { id: string }>(method: string, route = '', body?: object) {
    const { coordinator, tenant } = this.fleet;
    return coordinator.api.call<Body>(method, `/api/devices/${this.id}${route}?tenant=${tenant}`, body);
  }

  async token() {
    return (await this.call<{ token: string }>('POST', '/enrollment')).token;
  }

  view() {
    return this.call<{ online: boolean; working_copy_bytes: number | null }>('GET');
  }

  async queueBackup() {
    return (await this.call('POST', '/run')).id;
  }

  async backUp() {
    return this.fleet.coordinator.api.finishedJob(await this.queueBackup());
  }

  async restore(request: object) {
    return this.fleet.coordinator.api.finishedJob((await this.call('POST', '/restore', request)).id);
  }

  async snapshots() {
    type Listed = { id: string; source: string; time: string; complete: boolean };
    const { items } = await this.call<ApiPage<Listed>>('GET', '/snapshots');
    return items.toSorted((a, b) => a.time.localeCompare(b.time));
  }

  recovery() {
    return this.call<{ repository: string; password: string }>('POST', '/recovery');
  }

  /** Stock restic on this device's repository, with what the recovery route gives. It must succeed. */
  async restic(...args: string[]) {
    const { repository, password } = await this.recovery();
    const env = {
      ...this.fleet.coordinator.settings,
      RESTIC_REPOSITORY: repository,
      RESTIC_PASSWORD: password,
    };
    const { code, stdout, stderr } = await runProgram(tool('restic'), ['--no-cache', ...args], { env });
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }
}
