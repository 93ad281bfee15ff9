import { createCipheriv, randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Binary } from 'mongodb';
import { expect, test } from 'vitest';
import { archive } from '../../shared/backup/archive.js';
import { CoordinatorApi, type ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { until } from '../harness/processes.js';
import { addRigDevice } from '../harness/rig-device.js';
import { scratchFolder } from '../harness/scratch.js';
import { noise } from '../harness/workbench.js';

const rig = useRig();

type Change = (folder: string) => void;
type Anomaly = { kind: string; snapshot: string; last_good_snapshot: string };

const install =
  (name: string, at: string): Change =>
  (folder) =>
    cpSync(join('node_modules', name), join(folder, at), { recursive: true });
const documents = install('fastify/docs', 'docs');
const software = install('fastify/lib', 'app-1');
const remove =
  (at: string): Change =>
  (folder) =>
    rmSync(join(folder, at), { recursive: true });
const move =
  (from: string): Change =>
  (folder) =>
    renameSync(join(folder, from), join(folder, 'moved'));

/** A JPEG's first bytes, then data as dense as a scan's. */
const photos =
  (edition: string): Change =>
  (folder) => {
    const header = Buffer.from('ffd8ffe000104a46494600010100000100010000', 'hex');
    mkdirSync(join(folder, 'photos'), { recursive: true });
    for (let n = 0; n < 60; n++) {
      writeFileSync(join(folder, `photos/${n}.jpg`), Buffer.concat([header, noise(40_000, edition + n)]));
    }
  };

const rewrite =
  (change: (content: Buffer) => Buffer | string, extension = ''): Change =>
  (folder) => {
    for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile()) continue;
      const path = join(entry.parentPath, entry.name);
      const content = readFileSync(path);
      rmSync(path);
      writeFileSync(path + extension, change(content));
    }
  };

const encrypted = (content: Buffer) =>
  createCipheriv('aes-256-ctr', randomBytes(32), Buffer.alloc(16)).update(content);
const salted = (content: Buffer) => Buffer.concat([Buffer.from('Salted__'), encrypted(content)]);
const headEncrypted = (content: Buffer) =>
  Buffer.concat([encrypted(content.subarray(0, 4096)), content.subarray(4096)]);
const note: Change = (folder) => writeFileSync(join(folder, 'READ ME.txt'), 'Pay to get your files back.');
const nextRelease = rewrite((content) => `// 2.0\n${content.toString()}`);

async function deviceWith(...first: Change[]) {
  const folder = scratchFolder();
  const device = await addRigDevice(rig);
  const backUpAfter = (changes: Change[], parent?: string) => {
    for (const change of changes) change(folder);
    return device.backUp(async (repository) => (await archive(repository, { paths: [folder] })).tree, parent);
  };
  const anomalies = async () => (await rig.api.get<{ anomalies: Anomaly[] }>(device.url)).anomalies;
  return { ...device, backUpAfter, anomalies, first: await backUpAfter(first) };
}

test.for<[string, string, Change, Change[]]>([
  ['documents encrypted in place', 'ransomware', documents, [rewrite(encrypted)]],
  ['documents encrypted and renamed', 'ransomware', documents, [rewrite(salted, '.locked'), note]],
  ['documents with only their start encrypted', 'ransomware', documents, [rewrite(headEncrypted)]],
  ['photos encrypted in place', 'ransomware', photos('a'), [rewrite(salted)]],
  ['photos encrypted and renamed', 'ransomware', photos('a'), [rewrite(encrypted, '.locked'), note]],
  ['documents deleted', 'wipe', documents, [remove('docs'), note]],
  ['documents overwritten with zeros', 'wipe', documents, [rewrite(({ length }) => Buffer.alloc(length))]],
  ['photos truncated', 'wipe', photos('a'), [rewrite(() => '')]],
])('%s trip the hold as %s', async ([, kind, source, attack]) => {
  const device = await deviceWith(source);
  const snapshot = await device.backUpAfter(attack);
  expect(await device.anomalies()).toMatchObject([{ kind, snapshot, last_good_snapshot: device.first }]);
});

test('upgrades, new photos, moves and edited photos do not', async () => {
  const device = await deviceWith(software);
  const steps: Record<string, Change[]> = {
    'an upgrade of every file': [nextRelease],
    'an upgrade into a new folder, and photos': [
      remove('app-1'),
      install('mongodb/lib/operations', 'app-2'),
      photos('a'),
    ],
    'every photo edited': [photos('b')],
    'the photos moved and the software removed': [move('photos'), remove('app-2/search_indexes')],
    'more photos': [photos('c')],
  };
  for (const [step, changes] of Object.entries(steps)) {
    await device.backUpAfter(changes);
    expect(await device.anomalies(), step).toEqual([]);
  }
});

test('nor does an upgrade of software that comes as archives', async () => {
  const device = await deviceWith(software, rewrite(gzipSync));
  await device.backUpAfter([
    remove('app-1'),
    install('fastify/lib', 'app-2'),
    nextRelease,
    rewrite(gzipSync),
  ]);
  expect(await device.anomalies()).toEqual([]);
});

test('nor of software that is installed several times', async () => {
  const copies = (release: number) => [1, 2, 3].map((n) => install('fastify/lib', `app-${release}/${n}`));
  const device = await deviceWith(...copies(1));
  await device.backUpAfter([nextRelease]);
  await device.backUpAfter([remove('app-1'), ...copies(2), nextRelease, nextRelease]);
  expect(await device.anomalies()).toEqual([]);
});

test('a hold keeps every snapshot through later runs, until an admin clears it', async () => {
  const device = await deviceWith(note);
  const good = await device.backUpAfter([documents]);
  const snapshots = () => rig.api.get<ApiPage<{ expires_at: string | null }>>(`${device.url}/snapshots`);
  const expiring = async () => (await snapshots()).items.filter(({ expires_at }) => expires_at).length;
  await rig.api.call('PATCH', device.url, { retention: { keep_last: 1 } });
  await rig.api.post(`${device.url}/prune`);
  await until(async () => (await expiring()) === 1);

  // Compared with the parent that the agent names, nothing would be lost.
  const snapshot = await device.backUpAfter([rewrite(encrypted)], device.first);
  await until(async () => (await expiring()) === 0);
  await device.backUpAfter([rewrite(encrypted)]);
  const hold = { snapshot, last_good_snapshot: good };
  expect(await device.anomalies()).toMatchObject([hold]);
  expect((await rig.api.get<ApiPage<Anomaly>>('/api/anomalies')).items).toContainEqual(
    expect.objectContaining({ ...hold, device_id: device.id }),
  );
  await expect(rig.api.post(`${device.url}/snapshots/${good}/forget`)).rejects.toThrow('on hold');

  const clear = `${device.url}/anomalies/clear`;
  const { token } = await rig.api.post<{ token: string }>('/api/tokens', { name: 'o', role: 'operator' });
  expect((await new CoordinatorApi(rig.api.url, token).request('POST', clear)).status).toBe(403);
  expect(await rig.api.post(clear, { source: 'other' })).toEqual({ cleared: [] });
  expect(await rig.api.post(clear)).toMatchObject({ cleared: [hold] });
  expect(JSON.stringify(await rig.api.get(`/api/audit?target=${device.id}&limit=1`))).toContain(snapshot);
  await rig.api.post(`${device.url}/snapshots/${good}/forget`);

  await device.backUpAfter([rewrite(encrypted)]);
  expect(await device.anomalies()).toHaveLength(1);
  await rig.api.post(clear, { expected: true });
  await device.backUpAfter([rewrite(encrypted)]);
  expect(await device.anomalies()).toEqual([]);
});

test('a commit that was only recorded when its coordinator died still places the hold', async () => {
  const { jobs, snapshots, repositories } = rig.context.db;
  const device = await deviceWith(documents);
  const snapshot_id = await device.backUpAfter([rewrite(encrypted)]);
  await snapshots.deleteOne({ snapshot_id });
  await repositories.updateOne({ _id: device.id }, { $set: { anomalies: [], held_sources: [] } });
  const sealed = new Binary(readFileSync(join(device.folder, 'snapshots', snapshot_id)));
  await jobs.updateOne(
    { 'commits.snapshot_id': snapshot_id },
    { $set: { 'commits.0.stored': false, 'commits.0.sealed': sealed } },
  );

  await until(() => snapshots.findOne({ snapshot_id }));
  expect(await device.anomalies()).toMatchObject([
    { snapshot: snapshot_id, last_good_snapshot: device.first },
  ]);
});
