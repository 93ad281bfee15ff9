import { createBirpc } from 'birpc';
import { MINUTE } from '../../shared/clock.js';
import { hasCode, messageOf } from '../../shared/coded-error.js';
import { fromNow, type Context } from '../context.js';
import type { MasterKey } from '../keys/master-key.js';
import { TURN_LIMIT } from '../margins.js';
import { Duty, type DutyTerms, type TurnEnd } from '../repositories/duty.js';
import { prefixOf } from '../repositories/managed.js';
import type { FleetStorage } from '../storage/open.js';
import { widthOf } from '../threads/lanes.js';
import { ThreadPool } from '../threads/pool.js';
import { THREADS } from '../threads/sizes.js';
import { booksOf, type Books } from './books.js';
import { RETRY_AFTER_FAILURE, type Round } from './maintain.js';
import type { RepositoryRecord } from './record.js';
import type { MaintenanceTask } from './worker.js';

const TERMS: DutyTerms = {
  name: 'Maintenance',
  due: 'due_at',
  holder: 'claimed_by',
  until: 'claimed_until',
  claim: ['claimed_by', 'claimed_until'],
  claimLasts: 10 * MINUTE,
  // Its locks may be running out.
  resumesFirst: true,
  turnsAtOnce: THREADS.maintenance,
};

/** Finds the repositories that are due, and maintains them on threads of their own. */
export class Rounds {
  private readonly threads = new ThreadPool<MaintenanceTask, Round>(
    '#maintenance-worker',
    widthOf(TERMS.turnsAtOnce),
    { timeLimit: TURN_LIMIT },
  );
  private readonly duty: Duty;

  constructor(
    private readonly context: Context,
    private readonly fleet: FleetStorage,
    private readonly storageUrl: string,
    private readonly masterKey: MasterKey,
  ) {
    this.duty = new Duty(context, TERMS, () => this.takeNext());
  }

  startDue(): void {
    this.duty.startDue();
  }

  close(): Promise<void> {
    this.duty.closed = true;
    return this.threads.close();
  }

  private async takeNext(): Promise<boolean> {
    const due = { due_at: { $lte: this.context.clock.now() } };
    if (!(await this.context.db.repositories.findOne(due, { projection: { _id: 1 } }))) return false;
    // By a clock that is far ahead, every repository would be given its next round years from now.
    // Any other failure of storage comes again in the round, which records it.
    await this.fleet.confirmClock().catch((error: unknown) => {
      if (hasCode(error, 'clocks_differ')) throw error;
    });
    return this.duty.turn(due, (record) => this.runRound(record));
  }

  private async runRound(record: RepositoryRecord): Promise<TurnEnd> {
    const { clock, log } = this.context;
    const { problem, nextAt } = await this.withinLimits(record).catch((error: unknown): Round =>
      this.duty.closed
        ? { nextAt: clock.now() }
        : { problem: messageOf(error), nextAt: fromNow(clock, RETRY_AFTER_FAILURE) },
    );
    if (problem) log.error({ device: record._id, problem }, 'Maintenance could not finish');
    return {
      nextAt,
      ...(problem !== undefined && { change: { $set: { problem, maintained_at: clock.now() } } }),
    };
  }

  /** A device can fill its repository with more than a thread can survey. Its locks must move on all the same. */
  private withinLimits(record: RepositoryRecord): Promise<Round> {
    return this.onThread(record).catch((error: unknown) => {
      if (!hasCode(error, 'thread_memory_exceeded', 'work_too_long')) throw error;
      return this.onThread(record, messageOf(error));
    });
  }

  private onThread(record: RepositoryRecord, obstacle?: string): Promise<Round> {
    const books = booksOf(this.context, record._id, () => this.fleet.confirmClock());
    const prefix = prefixOf(record);
    const task = {
      storageUrl: this.storageUrl,
      prefix,
      password: this.masterKey.repositoryPassword(prefix),
      enforcesLocks: this.fleet.protection === 'object_lock',
      obstacle,
    };
    return this.threads.converse(task, (ours) =>
      createBirpc<object, Books>(books, {
        post: (data) => ours.postMessage(data),
        on: (listener) => ours.on('message', listener),
        bind: 'functions',
      }),
    );
  }
}
