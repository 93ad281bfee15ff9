import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { HOUR, MINUTE, SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';
import { readSingleton } from '../database/singletons.js';
import { errors } from '../errors.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import type { MasterKey } from '../keys/master-key.js';
import { whileRenewing } from '../repeat.js';
import type { FleetStorage } from '../storage/open.js';
import { ThreadPool } from '../threads/pool.js';
import { readCopyState } from './changes.js';
import { hasUncopiedChanges, isCopyDue, paidUntil, type CopyState } from './pace.js';
import { lockEndOf, relockNewest, volumeFor } from './volumes.js';
import type { CopyResult, CopyTask } from './worker.js';

const LEASE = MINUTE;
/** A copy renews its lease by itself, so it needs a limit of its own. */
const COPY_LIMIT = 6 * HOUR;
const POLL_INTERVAL = SECOND / 5;

/** Copies the database to storage on a thread, once however many coordinators run. */
export class SelfBackup {
  private readonly thread = new ThreadPool<CopyTask, CopyResult>('#self-backup-worker', 1);
  private readonly inTurn = pLimit(1);
  private closed = false;

  constructor(
    private readonly context: Context,
    private readonly fleet: FleetStorage,
    private readonly masterKey: MasterKey,
    private readonly places: { mongoUrl: string; storageUrl: string; stateDir: string },
  ) {}

  async copyIfDue(): Promise<void> {
    if (await this.hasCustomers()) await this.attempt((state) => isCopyDue(state, this.context.clock.now()));
  }

  /** For a coordinator that is about to stop. */
  async copyChanges(): Promise<void> {
    if (await this.hasCustomers()) await this.attempt(hasUncopiedChanges);
  }

  /** Resolves when a copy that began after this call is in storage. */
  async copyNow(signal: AbortSignal): Promise<void> {
    while (!(await this.attempt(() => true))) await sleep(POLL_INTERVAL, undefined, { signal });
  }

  close(): Promise<void> {
    this.closed = true;
    return this.thread.close();
  }

  /** Until then there is nothing to lose. */
  private async hasCustomers(): Promise<boolean> {
    return (await this.context.db.tenants.findOne()) !== null;
  }

  /** False if no copy is wanted, or another coordinator is making one. */
  private attempt(isWanted: (state: CopyState) => boolean): Promise<boolean> {
    return this.inTurn(async () => {
      const { db, clock, log } = this.context;
      const state = await readCopyState(this.context);
      const now = clock.now();
      const heldFor = (state.held_until?.getTime() ?? 0) - now.getTime();
      // No lease is as long as the limit, unless a wrong clock gave it.
      if (this.closed || (heldFor > 0 && heldFor < COPY_LIMIT) || !isWanted(state)) return false;

      const { lock_floor_days } = await readPlatformSettings(this.context);
      const volume = volumeFor(state.volume, lock_floor_days, now);
      const claim = { attempt: newId(), attempted_at: now, held_until: fromNow(clock, LEASE), volume };
      const unclaimed = { _id: state._id, attempt: state.attempt };
      if (!(await unlessDuplicate(db.self_backup.updateOne(unclaimed, { $set: claim }, { upsert: true }))))
        return false;
      const claimed = { ...state, ...claim };
      const renew = (): Promise<unknown> => this.record(claimed, { held_until: fromNow(clock, LEASE) });
      await whileRenewing(log, { name: "a copy's lease", lasts: LEASE, renew }, () =>
        this.copy(claimed, { volume, time: now, locks: lock_floor_days > 0 }),
      );
      return true;
    });
  }

  private async copy(state: CopyState, order: Pick<CopyTask, 'volume' | 'time' | 'locks'>): Promise<void> {
    const { db, clock, log } = this.context;
    const { mongoUrl, storageUrl, stateDir } = this.places;

    let outcome: Partial<CopyState> = {};
    try {
      // A copy is dated, even where it is not locked.
      await this.fleet.confirmClock();
      const task: CopyTask = {
        ...order,
        mongoUrl,
        storageUrl,
        spool: join(stateDir, 'database-copy'),
        password: this.masterKey.repositoryPassword(order.volume),
        mayDelete: !(await readSingleton(db, 'deletion_hold')),
      };
      const result = await this.thread.run(task, AbortSignal.timeout(COPY_LIMIT));
      if ('damage' in result) {
        outcome = { volume: null };
        throw new Error(result.damage);
      }
      const paid_until = paidUntil(state.paid_until, result.figures, clock.now());
      outcome = { copied_at: order.time, copied_changes: state.changes, paid_until, problem: null };
      log.info({ volume: order.volume, bytes: result.figures.bytesStored }, 'Copied the database to storage');
    } catch (error) {
      if (!this.closed) {
        outcome.problem = messageOf(error);
        if (order.locks)
          outcome = { ...outcome, ...(await this.keepNewestLocked(state, lockEndOf(order.volume))) };
      }
      throw errors.copy_failed(messageOf(error));
    } finally {
      await this.record(state, { ...outcome, held_until: null });
    }
  }

  /** Does nothing once the attempt has ended, or another has taken its place. */
  private record({ _id, attempt }: CopyState, $set: Partial<CopyState>): Promise<unknown> {
    return this.context.db.self_backup.updateOne({ _id, attempt, held_until: { $ne: null } }, { $set });
  }

  /** Devices' locks move on while copies fail, and the newest copy must not be the first thing to come unlocked. */
  private async keepNewestLocked({ relocked_until }: CopyState, until: Date): Promise<Partial<CopyState>> {
    if (this.fleet.protection !== 'object_lock' || (relocked_until && relocked_until >= until)) return {};
    try {
      await relockNewest(this.fleet.storage, until);
      return { relocked_until: until };
    } catch (error) {
      this.context.log.warn({ err: error }, "The newest copy's lock could not be extended");
      return {};
    }
  }
}
