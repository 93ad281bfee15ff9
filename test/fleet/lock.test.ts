import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { RecoveryStatus } from '../../coordinator/recovery/status.js';
import { PROBE_KEY } from '../../coordinator/storage/lock-probe.js';
import { DAY } from '../../shared/clock.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import { FLEET_MARKER } from '../../shared/storage/key.js';
import { describeTree } from '../harness/compare.js';
import { sample } from '../harness/capacity.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { ScriptedAgent } from '../harness/coordinator-client.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { runProgram, until } from '../harness/processes.js';
import { BKP } from '../harness/programs.js';
import { credentials } from '../harness/s3-server.js';
import { scratchFolder } from '../harness/scratch.js';

const fleet = useFleet('MinIO');

/** A device with two snapshots, and what each should restore to. */
async function backedUpDevice() {
  const data = folderWith({ note: '', large: 1 << 20 });
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  const snapshots = new Map<string, unknown>();
  async function backUp() {
    writeFileSync(join(data, 'note'), `version ${snapshots.size}`);
    const job = await device.backUp();
    expect(job).toMatchObject({ state: 'succeeded' });
    snapshots.set(job.snapshots[0]!.id, describeTree(data));
  }
  /** `restore` gives the folder that it restored into. */
  async function expectAllRestore(restore: (snapshot: string, target: string) => Promise<string>) {
    for (const [id, tree] of snapshots) {
      expect(describeTree(join(await restore(id, scratchFolder()), data))).toEqual(tree);
    }
  }
  async function expectResticRestoresAll() {
    await device.restic('check', '--read-data');
    await expectAllRestore(
      async (id, target) => (await device.restic('restore', id, '--target', target), target),
    );
  }
  await backUp();
  await backUp();
  return { device, backUp, expectAllRestore, expectResticRestoresAll };
}

test('with all that a device holds, no backup can be deleted, replaced or hidden', async () => {
  const { device, expectResticRestoresAll } = await backedUpDevice();
  await device.agent.stop();
  for (const entry of readdirSync(device.agent.home, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    expect(readFileSync(join(entry.parentPath, entry.name), 'latin1')).not.toContain(
      credentials.secretAccessKey,
    );
  }

  const held = device.agent.readState('identity.json');
  const agent = new ScriptedAgent(held.coordinator, held.ca_pem, {
    key: held.key_pem,
    cert: held.certificate_pem,
  });
  const link = await agent.connect();
  await device.queueBackup();
  const lease = (await link.next('job')).lease!;
  // The coordinator's copy of its own database must not land in the middle of the comparison.
  await until(
    async () => !(await fleet.coordinator.api.get<RecoveryStatus>('/api/recovery')).changes_waiting,
  );
  const before = await fleet.owner.listing();
  const objects = await agent.list();
  expect(new Set(objects.map(({ key }) => key.split('/')[0]))).toEqual(
    new Set(['config', 'keys', 'index', 'snapshots', 'data']),
  );

  const junk = Buffer.from('junk');
  for (const { key } of objects) {
    const read = await agent.signRead(key);
    const { body: content } = await agent.http('GET', read);
    const urls = [read, { ...read, url: read.url.replace(/&versionId=[^&]+/, '') }];
    if (key.startsWith('data/')) {
      // Leave for this very key: once honestly, and once with all but the name made to fit other content.
      const { sha256 } = checksumsOf(content);
      for (const put of [
        await agent.signPack(lease, key, content),
        await agent.signPack(lease, key, junk, { sha256 }),
      ]) {
        const unconditional = Object.entries(put.headers).filter(([name]) => name !== 'if-none-match');
        const source = `locked/fleet/${FLEET_MARKER}`;
        urls.push({ ...put, headers: { ...put.headers, 'x-amz-copy-source': source } });
        urls.push(put, { ...put, headers: Object.fromEntries(unconditional) });
      }
    } else {
      await expect(agent.signPack(lease, key, content)).rejects.toThrow('packs only');
    }
    for (const { headers, ...signed } of urls) {
      for (const body of [undefined, junk, content]) {
        const sized = { ...signed, headers: { ...headers, 'content-length': String(body?.length ?? 0) } };
        // A server that refuses in mid-upload may cut the connection. The listing below is the judge.
        const answer = await agent.http(body ? 'PUT' : 'DELETE', sized, body).catch(() => undefined);
        if (answer) expect(answer.status).toBeGreaterThanOrEqual(400);
      }
    }
  }
  expect(await fleet.owner.listing()).toEqual(before);
  await expectResticRestoresAll();
  // The lock files that restic gave up are not taken for tampering.
  expect(await fleet.coordinator.api.get('/api/storage/tampering')).toMatchObject({ examples: [] });
});

test('a step moves the lock of every object on, in the real bucket', async () => {
  const { coordinator, owner } = fleet;
  const { device } = await backedUpDevice();
  const status = () => device.call<{ locked_until: string; lock_behind: boolean }>('GET', '/repository');
  await coordinator.api.call('PATCH', '/api/settings', { lock_floor_days: 30 });
  await until(async () => !(await status()).lock_behind);

  const lockedUntil = new Date((await status()).locked_until);
  expect(+lockedUntil).toBeGreaterThan(Date.now() + 30 * DAY);
  const objects = (await owner.listing()).versions.filter(({ key }) => key.includes(device.id));
  expect(objects.length).toBeGreaterThan(8);
  for (const { key } of objects) {
    expect(await owner.head(key), key).toMatchObject({
      ObjectLockMode: 'COMPLIANCE',
      ObjectLockRetainUntilDate: lockedUntil,
    });
  }
});

test("when the bucket's owner hides and overwrites every object, all still restores, and it can be undone", async () => {
  const { coordinator, owner } = fleet;
  const { device, backUp, expectAllRestore, expectResticRestoresAll } = await backedUpDevice();
  expect(await coordinator.api.get('/api/storage')).toMatchObject({
    protection: 'object_lock',
    problem: null,
  });

  await Promise.all([coordinator.stop(), device.agent.stop()]);
  // The next start would put the probe right by itself.
  const objects = (await owner.listing()).versions.filter(
    ({ key }) => !key.includes('/locks/') && key !== PROBE_KEY,
  );
  for (const [position, { key, id }] of objects.entries()) {
    await expect(owner.destroy(key, id), key).rejects.toThrow('WORM');
    await owner.hide(key);
    await owner.overwrite(key, position % 3 === 0 ? new Date(Date.now() + DAY) : undefined);
    if (position % 2 === 0) await owner.hide(key);
  }
  // Nothing that they remember from before can help them.
  rmSync(join(device.agent.home, 'cache'), { recursive: true });
  await coordinator.start();
  device.agent.start();

  await backUp();
  await expectAllRestore(async (snapshot) => (await device.restore({ snapshot })).restored_to!);
  const env = {
    ...coordinator.settings,
    BKP_REPO: `${coordinator.settings.BKP_STORAGE_URL}/${fleet.tenant}/${device.id}`,
    BKP_PASSWORD: (await device.recovery()).password,
    BKP_CACHE_DIR: scratchFolder(),
  };
  await expectAllRestore(async (id, target) => {
    expect(
      await runProgram(process.execPath, [BKP, 'restore', id, '--target', target], { env }),
    ).toMatchObject({ code: 0 });
    return target;
  });

  // A sample notices, so nobody has to go looking.
  const concerns = async () =>
    (await coordinator.api.get<ApiPage<{ kind: string }>>('/api/attention')).items.map(({ kind }) => kind);
  await sample(coordinator.api);
  expect(await concerns()).toContain('tampering');

  type Report = { hidden: number; overwritten: number };
  const found = await coordinator.api.get<Report>('/api/storage/tampering');
  expect(found.hidden + found.overwritten).toBe(objects.length);
  expect(await coordinator.api.post('/api/storage/tampering/undo')).toMatchObject({
    // Not the count of objects checked, to which the coordinator's own copies may add at any time.
    found: { hidden: found.hidden, overwritten: found.overwritten },
    remaining: { hidden: 0, overwritten: 0, delete_markers: 0, shadowed: Math.ceil(objects.length / 3) },
  });
  expect(await concerns()).not.toContain('tampering');
  await expectResticRestoresAll();
  const audit = await coordinator.api.get<ApiPage<object>>(
    '/api/audit?action=POST /api/storage/tampering/undo',
  );
  expect(audit.items).toMatchObject([
    { status: 200, details: { result: { found: { hidden: found.hidden } } } },
  ]);
});
