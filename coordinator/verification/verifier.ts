import { createRequire } from 'node:module';
import type { Filter } from 'mongodb';
import { Piscina } from 'piscina';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { fromNow, type Context } from '../context.js';
import { newId } from '../database/ids.js';
import type { MasterKey } from '../keys/master-key.js';
import type { RepositoryRecord } from '../maintenance/record.js';
import { repeat } from '../repeat.js';
import { prefixOf } from '../repositories/managed.js';
import { sliceAllowed } from './budget.js';
import { MAX_SLICE_BYTES } from './cadence.js';
import { failedTurn, takeTurn, type Examiner } from './turn.js';
import type { Report, VerificationTask } from './worker.js';

const CLAIM = 5 * MINUTE;
/** During a turn `verify_at` is this, so that a backup which asks for another look lowers it. */
const NEVER = new Date('9999-01-01');

/** Gives repositories their turns, the longest waiting first, and reads them on a thread of its own. */
export class Verifier {
  private readonly thread = new Piscina<VerificationTask, Report>({
    filename: createRequire(import.meta.url).resolve('#verification-worker'),
    minThreads: 0,
    maxThreads: 1,
    idleTimeout: MINUTE,
    atomics: 'disabled',
  });
  private closed = false;

  constructor(
    private readonly context: Context,
    private readonly storageUrl: string,
    private readonly masterKey: MasterKey,
  ) {}

  /** Until nothing is due, or the budget is spent. Asked and scheduled turns alternate, so neither starves. */
  async runDue(): Promise<void> {
    while (!this.closed) {
      await this.releaseLapsed();
      const asked = await this.claim({ verify_asked: true });
      if (asked) await this.runTurn(asked, MAX_SLICE_BYTES);
      const sliceBytes = await sliceAllowed(this.context);
      const due = sliceBytes > 0 && (await this.claim({ verify_at: { $lte: this.context.clock.now() } }));
      if (due) await this.runTurn(due, sliceBytes);
      if (!asked && !due) return;
    }
  }

  close(): Promise<void> {
    this.closed = true;
    return this.thread.destroy();
  }

  private claim(which: Filter<RepositoryRecord>): Promise<RepositoryRecord | null> {
    const { db, clock } = this.context;
    return db.repositories.findOneAndUpdate(
      { ...which, verify_claim: { $exists: false }, purging: { $exists: false } },
      { $set: { verify_claim: { id: newId(), until: fromNow(clock, CLAIM) }, verify_at: NEVER } },
      { sort: { verify_at: 1 }, returnDocument: 'after' },
    );
  }

  /** Takes back the claims of coordinators that died. */
  private async releaseLapsed(): Promise<void> {
    const { db, clock } = this.context;
    await db.repositories.updateMany(
      { 'verify_claim.until': { $lte: clock.now() } },
      { $unset: { verify_claim: true }, $min: { verify_at: clock.now() } },
    );
  }

  private async runTurn(record: RepositoryRecord, sliceBytes: number): Promise<void> {
    const { context } = this;
    const { db, clock, log } = context;
    const ours = { _id: record._id, 'verify_claim.id': record.verify_claim?.id };
    const stopRenewing = repeat('Renewing a claim', CLAIM / 3, log, () =>
      db.repositories.updateOne(ours, { $set: { 'verify_claim.until': fromNow(clock, CLAIM) } }),
    );
    const { state, nextAt, answered } = await takeTurn(context, record, sliceBytes, this.examinerOf(record))
      .catch((error: unknown) =>
        this.closed
          ? { state: record.verification ?? {}, nextAt: clock.now(), answered: false }
          : failedTurn(context, record, messageOf(error)),
      )
      .finally(stopRenewing);
    await db.repositories.updateOne(ours, {
      $set: { verification: state },
      $min: { verify_at: nextAt },
      $unset: { verify_claim: true, ...(answered && { verify_asked: true }) },
    });

    const device = record._id;
    if (state.problem) log.warn({ device, problem: state.problem }, 'Verification could not finish');
    if (state.damage && !record.verification?.damage)
      log.error({ device, faults: state.faults }, 'Verification found damage');
  }

  private examinerOf(record: RepositoryRecord): Examiner {
    const prefix = prefixOf(record);
    const password = this.masterKey.repositoryPassword(prefix);
    return (task) => this.thread.run({ ...task, storageUrl: this.storageUrl, prefix, password });
  }
}
