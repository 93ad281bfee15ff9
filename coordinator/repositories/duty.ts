import type { Filter, UpdateFilter } from 'mongodb';
import { MINUTE } from '../../shared/clock.js';
import { fromNow, type Context } from '../context.js';
import { newId } from '../database/ids.js';
import type { RepositoryRecord } from '../maintenance/record.js';
import { whileRenewing } from '../repeat.js';
import { Lanes } from '../threads/lanes.js';

/** During a turn the duty is due at this time, so that anyone who asks for another turn lowers it. */
const NEVER = new Date('9999-01-01');

/** Where a duty keeps its due time and its claim in a repository's record. */
export interface DutyTerms {
  name: string;
  due: 'due_at' | 'verify_at';
  holder: string;
  until: string;
  /** The fields that hold those two. */
  claim: string[];
  /** How long a claim outlives a coordinator that has died. */
  claimLasts: number;
  /** Whether the turn that such a coordinator left goes before all that are waiting. */
  resumesFirst: boolean;
  turnsAtOnce: number;
}

export interface TurnEnd {
  nextAt: Date;
  /** Written with the release of the claim, unless that has lapsed. */
  change?: Pick<UpdateFilter<RepositoryRecord>, '$set' | '$unset'>;
}

/** Recurring work on repositories, shared among coordinators. A claim only saves doing a turn twice. */
export class Duty {
  private readonly lanes: Lanes;
  closed = false;

  /** `takeNext` calls `turn`, and says whether there was anything to do. */
  constructor(
    private readonly context: Context,
    private readonly terms: DutyTerms,
    private readonly takeNext: () => Promise<boolean>,
  ) {
    this.lanes = new Lanes(terms.turnsAtOnce, MINUTE);
  }

  /** Puts a free thread to work until nothing is due. It does not wait for that. */
  startDue(): void {
    if (this.lanes.isFull) return;
    void this.runDue().catch(
      (err: unknown) => this.closed || this.context.log.warn({ err }, `${this.terms.name} was cut short`),
    );
  }

  /** Claims the repository that has waited longest among `which`, and works on it. False if there is none. */
  async turn(
    which: Filter<RepositoryRecord>,
    work: (record: RepositoryRecord) => Promise<TurnEnd>,
  ): Promise<boolean> {
    const { db, clock, log } = this.context;
    const { due, holder, until, claimLasts } = this.terms;
    if (this.closed) return false;
    const ours = { [holder]: newId() };
    const renewed = (): Record<string, Date> => ({ [until]: fromNow(clock, claimLasts) });
    const record = await db.repositories.findOneAndUpdate(
      { ...which, [until]: { $exists: false } },
      { $set: { ...ours, ...renewed(), [due]: NEVER } },
      { sort: { [due]: 1 }, returnDocument: 'after' },
    );
    if (!record) return false;

    const held = { _id: record._id, ...ours };
    const renew = (): Promise<unknown> => db.repositories.updateOne(held, { $set: renewed() });
    const end = await whileRenewing(log, { name: 'a claim', lasts: claimLasts, renew }, () => work(record));
    await db.repositories.updateOne(held, this.release(end));
    return true;
  }

  private async runDue(): Promise<void> {
    while ((await this.lanes.run(() => this.runNext())) && !this.closed);
  }

  private async runNext(): Promise<boolean> {
    const { db, clock } = this.context;
    const { until, resumesFirst } = this.terms;
    const nextAt = resumesFirst ? new Date(0) : clock.now();
    await db.repositories.updateMany({ [until]: { $lte: clock.now() } }, this.release({ nextAt }));
    return this.takeNext();
  }

  private release({ nextAt, change }: TurnEnd): UpdateFilter<RepositoryRecord> {
    const { due, claim } = this.terms;
    const unclaimed = Object.fromEntries(claim.map((field) => [field, true as const]));
    return { ...change, $min: { [due]: nextAt }, $unset: { ...change?.$unset, ...unclaimed } };
  }
}
