import { createRequire } from 'node:module';
import { MessageChannel } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { Piscina } from 'piscina';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { fromNow, type Context } from '../context.js';
import type { MasterKey } from '../keys/master-key.js';
import { repeat } from '../repeat.js';
import { prefixOf } from '../repositories/managed.js';
import type { FleetStorage } from '../storage/open.js';
import { booksOf, type Books } from './books.js';
import type { Round } from './maintain.js';
import type { RepositoryRecord } from './record.js';
import type { MaintenanceTask } from './worker.js';

/** Two, so that one large repository does not hold up every other's locks. */
const THREADS = 2;
const CLAIM = 10 * MINUTE;
const RETRY = 10 * MINUTE;
/** While a round runs, `due_at` is this, so that anyone who asks for another round lowers it. */
const NEVER = new Date('9999-01-01');

/** Finds the repositories that are due, and maintains them on threads of their own. */
export class Rounds {
  private readonly threads = new Piscina<MaintenanceTask, Round>({
    filename: createRequire(import.meta.url).resolve('#maintenance-worker'),
    minThreads: 0,
    maxThreads: THREADS,
    idleTimeout: MINUTE,
    atomics: 'disabled',
  });
  private lanes = 0;
  private closed = false;

  constructor(
    private readonly context: Context,
    private readonly fleet: FleetStorage,
    private readonly storageUrl: string,
    private readonly masterKey: MasterKey,
  ) {}

  /** Puts a free thread to work until nothing is due. It does not wait for that. */
  startDue(): void {
    if (this.lanes >= THREADS) return;
    this.lanes++;
    void this.runDue()
      .catch(
        (error: unknown) => this.closed || this.context.log.warn({ err: error }, 'Maintenance was cut short'),
      )
      .finally(() => this.lanes--);
  }

  close(): Promise<void> {
    this.closed = true;
    return this.threads.destroy();
  }

  private async runDue(): Promise<void> {
    for (let record = await this.claim(); record; record = await this.claim()) await this.runRound(record);
  }

  private async claim(): Promise<RepositoryRecord | null> {
    const { db, clock } = this.context;
    if (this.closed) return null;
    const past = { $lte: clock.now() };
    const claim = { $set: { claimed_until: fromNow(clock, CLAIM), due_at: NEVER } };
    return (
      (await db.repositories.findOneAndUpdate({ claimed_until: past }, claim)) ??
      db.repositories.findOneAndUpdate({ due_at: past, claimed_until: { $exists: false } }, claim, {
        sort: { due_at: 1 },
      })
    );
  }

  private async runRound(record: RepositoryRecord): Promise<void> {
    const { db, clock, log } = this.context;
    const { _id } = record;
    const stopRenewing = repeat('Renewing a claim', CLAIM / 3, log, () =>
      db.repositories.updateOne(
        { _id, claimed_until: { $exists: true } },
        { $set: { claimed_until: fromNow(clock, CLAIM) } },
      ),
    );
    const { problem, nextAt } = await this.onThread(record)
      .catch((error: unknown): Round =>
        this.closed ? { nextAt: clock.now() } : { problem: messageOf(error), nextAt: fromNow(clock, RETRY) },
      )
      .finally(stopRenewing);
    if (problem) log.error({ device: _id, problem }, 'Maintenance could not finish');
    await db.repositories.updateOne(
      { _id },
      {
        $min: { due_at: nextAt },
        $unset: { claimed_until: true },
        ...(problem !== undefined && { $set: { problem, maintained_at: clock.now() } }),
      },
    );
  }

  private async onThread(record: RepositoryRecord): Promise<Round> {
    const { port1: ours, port2: port } = new MessageChannel();
    const books = booksOf(this.context, record._id, () => this.fleet.confirmClock());
    createBirpc<object, Books>(books, {
      post: (data) => ours.postMessage(data),
      on: (listener) => ours.on('message', listener),
      bind: 'functions',
    });
    const prefix = prefixOf(record);
    const subject = {
      prefix,
      password: this.masterKey.repositoryPassword(prefix),
      enforcesLocks: this.fleet.protection === 'object_lock',
    };
    try {
      return await this.threads.run(
        { storageUrl: this.storageUrl, ...subject, port },
        { transferList: [port] },
      );
    } finally {
      ours.close();
    }
  }
}
