import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { status } from '@grpc/grpc-js';
import { Binary } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { MasterKey } from '../../coordinator/keys/master-key.js';
import { CommitPool } from '../../coordinator/repositories/commit-pool.js';
import { Commits } from '../../coordinator/repositories/commits.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { runProgram } from '../harness/processes.js';
import { tool } from '../harness/programs.js';

const rig = useRig();

async function snapshotsOf(device: string) {
  return (await rig.api.get<ApiPage<{ id: string }>>(`/api/devices/${device}/snapshots`)).items;
}

function filesIn(device: string, kind: string) {
  const all = readdirSync(rig.repositoryFolder(device), { recursive: true }).map(String);
  return all.filter((path) => path.startsWith(`${kind}/`));
}

/** Leaves things as a coordinator does that dies just after it has recorded a commit. */
async function undoAllButTheRecord(device: string, jobId: string, snapshotId: string) {
  const folder = rig.repositoryFolder(device);
  const sealed = new Binary(readFileSync(join(folder, 'snapshots', snapshotId)));
  for (const kind of ['index', 'snapshots']) rmSync(join(folder, kind), { recursive: true });
  const { jobs, snapshots } = rig.context.db;
  await snapshots.deleteMany({ job_id: jobId });
  await jobs.updateOne({ _id: jobId }, { $set: { 'commits.0.stored': false, 'commits.0.sealed': sealed } });
}

test('a commit gives its own figures, and stock restic reads it with the password from openssl', async () => {
  const { agent, link, lease } = await rig.startBackup();
  const commit = await agent.commit(lease, await agent.upload(lease, 'seven b'));
  await link.report(lease, { bytesRestored: 1e9, restoredTo: '/a lie' });
  expect(await rig.api.job(lease.jobId)).toMatchObject({
    state: 'succeeded',
    files: 1,
    bytes_total: 7,
    bytes_transferred: 7,
    bytes_stored: (await agent.list())
      .filter(({ key }) => /^(data|index|snapshots)\//.test(key))
      .reduce((sum, { size }) => sum + size, 0),
  });
  expect(await snapshotsOf(agent.deviceId)).toMatchObject([{ id: commit.snapshotId, source: 'home' }]);

  const input = `${rig.tenant}/${agent.deviceId}/`;
  const password = execFileSync('openssl', ['dgst', '-sha256', '-r', '-hmac', rig.masterKey], { input })
    .toString()
    .slice(0, 64);
  const repository = rig.repositoryFolder(agent.deviceId);
  expect(await rig.api.post(`/api/devices/${agent.deviceId}/recovery`)).toEqual({ repository, password });
  const env = { RESTIC_REPOSITORY: repository, RESTIC_PASSWORD: password };
  const dump = await runProgram(tool('restic'), ['--no-cache', 'dump', 'latest', '/file'], { env });
  expect(dump.stdout).toBe('seven b');
});

test('the packs of a source that is still to be saved are left for its own commit', async () => {
  const { agent, lease } = await rig.startBackup({ sources: ['home', 'later'] });
  const unfinished = await agent.upload(lease, randomBytes(50_000).toString('hex'));
  expect((await agent.commit(lease, await agent.upload(lease, 'small'))).bytesStored).toBeLessThan(5000);
  expect((await agent.commit(lease, unfinished, { source: 'later' })).bytesStored).toBeGreaterThan(50_000);
});

test('a commit whose data is missing is refused, and leaves neither an index nor a snapshot', async () => {
  const { agent, link, lease } = await rig.startBackup();
  const hollow = await agent.upload(lease, 'content', { content: ['ab'.repeat(32)] });
  for (const tree of [hollow, 'cd'.repeat(32)]) {
    await expect(agent.commit(lease, tree)).rejects.toMatchObject({ code: status.DATA_LOSS });
  }
  await link.report(lease);
  expect(await rig.api.job(lease.jobId)).toMatchObject({ state: 'failed', error_code: 'not_committed' });
  expect([...filesIn(agent.deviceId, 'index'), ...filesIn(agent.deviceId, 'snapshots')]).toEqual([]);
});

test('a commit under a stale fence is refused, and the next attempt can use its packs', async () => {
  const { agent, lease: stale } = await rig.startBackup();
  const tree = await agent.upload(stale, 'content');
  const { lease } = await (await agent.connect()).next('job');

  await expect(agent.commit(stale, tree)).rejects.toMatchObject({ code: status.ABORTED });
  expect(filesIn(agent.deviceId, 'snapshots')).toEqual([]);
  expect(await agent.commit(lease!, tree)).toMatchObject({ files: 1 });
});

test('a lease that is lost while the tree is being verified stops the commit before any write', async () => {
  const { agent, lease } = await rig.startBackup();
  const tree = await agent.upload(lease, 'content');
  class CancelsAfterVerifying extends CommitPool {
    override run(...[owner, work, record]: Parameters<CommitPool['run']>) {
      return super.run(owner, work, async (verified) => {
        await rig.api.post(`/api/jobs/${lease.jobId}/cancel`);
        await record?.(verified);
      });
    }
  }
  const pool = new CancelsAfterVerifying(rig.storage, new MasterKey(rig.masterKey), async () => {});
  onTestFinished(() => pool.close());

  const order = { source: 'home', tree, paths: ['/'], parentSnapshotId: '', hostname: '', excludes: [] };
  const commit = new Commits(rig.context, pool).commit(
    { ...lease, deviceId: agent.deviceId },
    { ...order, complete: true },
  );
  await expect(commit).rejects.toMatchObject({ code: 'lease_lost' });
  expect([...filesIn(agent.deviceId, 'index'), ...filesIn(agent.deviceId, 'snapshots')]).toEqual([]);
});

test('a job commits one snapshot per source, however often it asks', async () => {
  const { agent, lease } = await rig.startBackup();
  const tree = await agent.upload(lease, 'content');
  const [first, ...repeats] = await Promise.all([1, 2, 3].map(() => agent.commit(lease, tree)));
  expect(repeats).toEqual([first, first]);

  const another = await agent.upload(lease, 'other');
  await expect(agent.commit(lease, another)).rejects.toMatchObject({ code: status.ALREADY_EXISTS });
  await expect(agent.commit(lease, another, { source: 'x' })).rejects.toMatchObject({
    code: status.NOT_FOUND,
  });
  expect(filesIn(agent.deviceId, 'snapshots')).toEqual([`snapshots/${first!.snapshotId}`]);
  expect(filesIn(agent.deviceId, 'index')).toHaveLength(1);
});

test('an incomplete snapshot is kept, and fails the job even if the agent reports success', async () => {
  const { agent, link, lease } = await rig.startBackup();
  await agent.commit(lease, await agent.upload(lease, 'content'), { complete: false });
  await link.report(lease);
  expect(await rig.api.job(lease.jobId)).toMatchObject({
    state: 'failed',
    error_code: 'snapshot_incomplete',
  });
  expect(await snapshotsOf(agent.deviceId)).toMatchObject([{ complete: false }]);
});

test('a retry leaves out the sources that are saved, and the next job is told their parents', async () => {
  const { agent, lease: first } = await rig.startBackup({ sources: ['home', 'mail'] });
  const tree = await agent.upload(first, 'content');
  const home = await agent.commit(first, tree);

  const link = await agent.connect();
  const { lease, work } = await link.next('job');
  expect(work).toMatchObject({ backup: { sources: [{ name: 'mail' }] } });
  const mail = await agent.commit(lease!, tree, { source: 'mail' });
  await link.report(lease!);
  expect(await rig.api.job(first.jobId)).toMatchObject({ state: 'succeeded', files: 2 });

  await rig.run(agent.deviceId);
  const parentSnapshotIds = { home: home.snapshotId, mail: mail.snapshotId };
  expect((await link.next('job')).work).toMatchObject({ backup: { parentSnapshotIds } });
});

test.for(['the agent asks again', 'the agent has died too'])(
  'a commit that was only recorded is finished as the same snapshot when %s',
  async (when) => {
    const { agent, link, lease } = await rig.startBackup();
    const tree = await agent.upload(lease, 'content');
    const commit = await agent.commit(lease, tree);
    await undoAllButTheRecord(agent.deviceId, lease.jobId, commit.snapshotId);

    if (when === 'the agent asks again') {
      // An index that is written again may list its packs in another order, and so compress differently.
      const bytesStored = expect.closeTo(commit.bytesStored, -2);
      expect(await agent.commit(lease, tree)).toEqual({ ...commit, bytesStored });
      await link.report(lease);
    } else {
      await agent.connect();
    }
    expect(await rig.api.finishedJob(lease.jobId)).toMatchObject({ state: 'succeeded' });
    expect(await snapshotsOf(agent.deviceId)).toMatchObject([{ id: commit.snapshotId }]);
    expect(filesIn(agent.deviceId, 'snapshots')).toEqual([`snapshots/${commit.snapshotId}`]);
    expect(filesIn(agent.deviceId, 'index')).toHaveLength(1);
  },
);

test('a recorded commit whose packs have gone is withdrawn, and the source is saved afresh', async () => {
  const { agent, lease } = await rig.startBackup();
  const { snapshotId } = await agent.commit(lease, await agent.upload(lease, 'content'));
  await undoAllButTheRecord(agent.deviceId, lease.jobId, snapshotId);
  rmSync(join(rig.repositoryFolder(agent.deviceId), 'data'), { recursive: true });

  const { work } = await (await agent.connect()).next('job');
  expect(work).toMatchObject({ backup: { sources: [{ name: 'home' }] } });
  expect(filesIn(agent.deviceId, 'snapshots')).toEqual([]);
});

test('deleting a device cancels its job and cuts its agent off, and deletes no backup', async () => {
  const { agent, link } = await rig.backedUpAgent();
  const job = await rig.run(agent.deviceId);
  const stored = () => readdirSync(rig.repositoryFolder(agent.deviceId), { recursive: true });
  const before = stored();

  expect((await rig.api.request('DELETE', `/api/devices/${agent.deviceId}`)).status).toBe(204);
  expect(await link.ended).toMatchObject({ code: status.UNAUTHENTICATED });
  expect(await rig.api.job(job.id)).toMatchObject({ state: 'canceled' });
  expect(stored()).toEqual(before);
});
