import { setTimeout as sleep } from 'node:timers/promises';
import { Binary } from 'mongodb';
import pLimit, { type LimitFunction } from 'p-limit';
import { hasCode, isPermanent } from '../../shared/coded-error.js';
import type { Storage } from '../../shared/storage/storage.js';
import { baselineOf, examineRun } from '../anomaly/history.js';
import { placeHold } from '../anomaly/holds.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import type { Source } from '../fleet/sources.js';
import { unsavedSources, type Commit, type Job } from '../jobs/job.js';
import { holding, renewBackupLease, type Lease } from '../jobs/lease.js';
import { extendLocks } from '../maintenance/extension.js';
import { establishRecord } from '../maintenance/record.js';
import { lockDateOf, passFence, termsOf } from '../maintenance/terms.js';
import { COMMIT_LIMIT } from '../margins.js';
import { whileRenewing } from '../repeat.js';
import { lookAgainAfterBackup } from '../verification/requests.js';
import type { CommitPool } from './commit-pool.js';
import type { CommitWork, MayWrite, Verified } from './commit-steps.js';
import type { Owner } from './managed.js';
import { catalogSnapshot, parentSnapshot } from './snapshots.js';

const MAX_WAITING_PER_DEVICE = 8;

export interface CommitOrder {
  source: string;
  tree: string;
  paths: string[];
  parentSnapshotId: string;
  hostname: string;
  excludes: string[];
  complete: boolean;
}

/**
 * Turns agents' trees into snapshots, in this order: verify, record in MongoDB if the lease still holds,
 * pass maintenance's fence, write the index, write the snapshot, hold the source if the run looks like an
 * attack, mark as stored. A crash after the record is finished from it.
 */
export class Commits {
  /** A device's commits take turns, so that it can occupy one thread only, and no pack is indexed twice. */
  private readonly turns = new Map<string, { limit: LimitFunction; users: number }>();
  private readonly finishing = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly pool: Pick<CommitPool, 'run'>,
    private readonly storageOf: (owner: Owner) => Storage,
  ) {}

  async commit(lease: Lease, order: CommitOrder): Promise<Commit> {
    const { log, timing } = this.context;
    const renew = (): Promise<Job> => renewBackupLease(this.context, lease);
    await renew();
    const renewQuietly = (): Promise<unknown> =>
      renew().catch((error: unknown) => {
        if (!hasCode(error, 'lease_lost')) throw error;
      });
    return whileRenewing(log, { name: "a commit's lease", lasts: timing.lease, renew: renewQuietly }, () =>
      this.inTurn(lease.deviceId, async () => {
        const job = await renew();
        const earlier = job.commits?.find(({ source }) => source === order.source);
        if (!earlier) return this.commitFirst(job, lease, order);
        if (earlier.tree !== order.tree) throw errors.source_already_committed(order.source);
        return this.redo(job, earlier);
      }),
    );
  }

  /**
   * Finishes recorded commits that no running attempt is going to ask for again. Those that take
   * longer than `patience` go on by themselves, so that a slow one does not keep the next from being found.
   */
  async finishAbandoned(patience: number = COMMIT_LIMIT): Promise<void> {
    const { db, log } = this.context;
    const abandoned = {
      'commits.stored': false,
      state: { $ne: 'running' as const },
      _id: { $nin: [...this.finishing] },
    };
    const finish = async ({ _id, device_id }: Job): Promise<void> => {
      this.finishing.add(_id);
      await this.inTurn(device_id, async () => {
        const job = await db.jobs.findOne({ _id });
        if (job) for (const commit of job.commits ?? []) await this.redo(job, commit);
      }).catch((error: unknown) => log.warn({ err: error, job: _id }, 'A recorded commit was not finished'));
      this.finishing.delete(_id);
    };
    const finished = Promise.all((await db.jobs.find(abandoned, { limit: 100 }).toArray()).map(finish));
    await Promise.race([finished, sleep(patience, undefined, { ref: false })]);
  }

  private async commitFirst(job: Job, lease: Lease, order: CommitOrder): Promise<Commit> {
    const { db, clock } = this.context;
    const { tree, paths, hostname, excludes, complete } = order;
    const source = sourceOf(job, order.source).name;
    const parent = await parentSnapshot(this.context, job.device_id, source, order.parentSnapshotId);
    const baseline = await baselineOf(this.context, job.device_id, source);
    const time = clock.now();
    const draft = { time, paths, hostname, excludes, source, complete, parent: parent?.snapshot_id };

    let recorded: Commit | undefined;
    const record = async ({ id, sealed, figures, growth, churn }: Verified): Promise<void> => {
      const suspicion = churn && (await examineRun(this.context, job.device_id, source, { time, churn }));
      const forCapacity = { growth, previous_time: parent?.time ?? null };
      const commit = {
        source,
        snapshot_id: id,
        tree,
        time,
        complete,
        figures,
        ...forCapacity,
        ...(churn && { churn }),
        ...(suspicion && { suspicion }),
        stored: false,
      };
      const { matchedCount } = await db.jobs.updateOne(
        { ...holding(lease), 'commits.source': { $ne: source } },
        { $push: { commits: { ...commit, sealed: new Binary(sealed) } } },
      );
      if (matchedCount > 0) recorded = commit;
      else await renewBackupLease(this.context, lease);
      // With the lease still held, the same call has reached another coordinator, and a repeat will find that.
      if (!recorded) throw errors.commits_busy();
    };
    const bytesWritten = await this.write(
      job,
      { tree, previousTree: parent?.tree, baseline, draft },
      record,
    ).catch((error: unknown) => this.fail(job, recorded, error));
    if (!recorded) throw new Error('A snapshot was stored without its record.');
    return this.markStored(job, recorded, bytesWritten);
  }

  private async redo(job: Job, commit: Commit): Promise<Commit> {
    if (!commit.sealed) return commit;
    const recorded = { id: commit.snapshot_id, sealed: commit.sealed.value() };
    const bytesWritten = await this.write(job, { tree: commit.tree, recorded }).catch((error: unknown) =>
      this.fail(job, commit, error),
    );
    return this.markStored(job, commit, bytesWritten);
  }

  /** Gives the size of the index and the snapshot. */
  private async write(job: Job, given: CommitWork, record?: MayWrite): Promise<number> {
    const owner = { tenant_id: job.tenant_id, device_id: job.device_id };
    const work = { ...given, moreToCome: unsavedSources(job).length > 1 };
    const terms = await termsOf(this.context, owner);
    const { keys, bytes } = await this.pool.run(owner, { work, terms }, async (verified) => {
      await record?.(verified);
      await passFence(this.context, owner, terms);
    });
    // A step that came meanwhile may have listed the repository before these were there.
    const { generation } = await establishRecord(this.context, owner);
    const lockedUntil = generation !== terms.generation && (await lockDateOf(this.context, owner));
    if (lockedUntil) await extendLocks(this.storageOf(owner), keys, lockedUntil);
    return bytes;
  }

  private async markStored(job: Job, commit: Commit, bytesWritten: number): Promise<Commit> {
    // The index and the snapshot are most of what a run with few changes adds.
    const figures = { ...commit.figures, bytesStored: commit.growth.packBytes + bytesWritten };
    const { source, snapshot_id, time, suspicion } = commit;
    // First, so that retention never sees the snapshot without the hold.
    if (suspicion) await placeHold(this.context, job.device_id, { source, snapshot_id, time, ...suspicion });
    await catalogSnapshot(this.context, job, sourceOf(job, source), { ...commit, figures });
    await lookAgainAfterBackup(this.context, job.device_id);
    await this.context.db.jobs.updateOne(
      { _id: job._id, 'commits.snapshot_id': commit.snapshot_id },
      {
        $set: { 'commits.$.stored': true, 'commits.$.figures': figures },
        $unset: { 'commits.$.sealed': true },
      },
    );
    return { ...commit, figures };
  }

  /** A record that can never be finished is withdrawn, so that the job can fail or save the source afresh. */
  private async fail(job: Job, recorded: Commit | undefined, error: unknown): Promise<never> {
    if (recorded && (isPermanent(error) || hasCode(error, 'snapshot_data_missing'))) {
      const unfinished = { snapshot_id: recorded.snapshot_id, stored: false };
      await this.context.db.jobs.updateOne({ _id: job._id }, { $pull: { commits: unfinished } });
    }
    throw error;
  }

  private async inTurn<T>(deviceId: string, task: () => Promise<T>): Promise<T> {
    const turn = this.turns.get(deviceId) ?? { limit: pLimit(1), users: 0 };
    if (turn.users > MAX_WAITING_PER_DEVICE) throw errors.commits_busy();
    this.turns.set(deviceId, turn);
    turn.users++;
    try {
      return await turn.limit(task);
    } finally {
      if (--turn.users === 0) this.turns.delete(deviceId);
    }
  }
}

function sourceOf(job: Job, name: string): Source {
  const source = job.sources?.find((each) => each.name === name);
  if (!source) throw errors.not_found('source in this job');
  return source;
}
