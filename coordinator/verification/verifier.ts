import type { Filter } from 'mongodb';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { Context } from '../context.js';
import type { MasterKey } from '../keys/master-key.js';
import type { RepositoryRecord } from '../maintenance/record.js';
import { TURN_LIMIT } from '../margins.js';
import { Duty, type DutyTerms, type TurnEnd } from '../repositories/duty.js';
import { prefixOf } from '../repositories/managed.js';
import { widthOf } from '../threads/lanes.js';
import { ThreadPool } from '../threads/pool.js';
import { THREADS } from '../threads/sizes.js';
import { sliceAllowed } from './budget.js';
import { MAX_SLICE_BYTES } from './cadence.js';
import { failedTurn, takeTurn, type Examiner } from './turn.js';
import type { Report, VerificationTask } from './worker.js';

const TERMS: DutyTerms = {
  name: 'Verification',
  due: 'verify_at',
  holder: 'verify_claim.id',
  until: 'verify_claim.until',
  claim: ['verify_claim'],
  claimLasts: 5 * MINUTE,
  resumesFirst: false,
  turnsAtOnce: THREADS.verification,
};

/** Gives repositories their turns, the longest waiting first, and reads them on threads of their own. */
export class Verifier {
  private readonly threads = new ThreadPool<VerificationTask, Report>(
    '#verification-worker',
    widthOf(TERMS.turnsAtOnce),
    { timeLimit: TURN_LIMIT },
  );
  private readonly duty: Duty;

  constructor(
    private readonly context: Context,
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

  /** Asked and scheduled turns alternate, so neither starves. Scheduled ones stop once the budget is spent. */
  private async takeNext(): Promise<boolean> {
    const turn = (which: Filter<RepositoryRecord>, sliceBytes: number): Promise<boolean> =>
      this.duty.turn({ ...which, purging: { $exists: false } }, (record) => this.runTurn(record, sliceBytes));
    const asked = await turn({ verify_asked: true }, MAX_SLICE_BYTES);
    const sliceBytes = await sliceAllowed(this.context);
    const due = sliceBytes > 0 && (await turn({ verify_at: { $lte: this.context.clock.now() } }, sliceBytes));
    return asked || due;
  }

  private async runTurn(record: RepositoryRecord, sliceBytes: number): Promise<TurnEnd> {
    const { context } = this;
    const { clock, log } = context;
    const { state, nextAt, answered } = await takeTurn(
      context,
      record,
      sliceBytes,
      this.examinerOf(record),
    ).catch((error: unknown) =>
      this.duty.closed
        ? { state: record.verification ?? {}, nextAt: clock.now(), answered: false }
        : failedTurn(context, record, messageOf(error)),
    );

    const device = record._id;
    if (state.problem) log.warn({ device, problem: state.problem }, 'Verification could not finish');
    if (state.damage && !record.verification?.damage)
      log.error({ device, faults: state.faults }, 'Verification found damage');
    return {
      nextAt,
      change: { $set: { verification: state }, $unset: answered ? { verify_asked: true } : {} },
    };
  }

  private examinerOf(record: RepositoryRecord): Examiner {
    const prefix = prefixOf(record);
    const password = this.masterKey.repositoryPassword(prefix);
    return (task) => this.threads.run({ ...task, storageUrl: this.storageUrl, prefix, password });
  }
}
