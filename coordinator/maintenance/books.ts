import type { Id } from '../../shared/repository/layout.js';
import type { Context } from '../context.js';
import { readSingleton } from '../database/singletons.js';
import { readLedger, replaceLedger, type Ledger } from './ledger.js';
import { scheduleOf, type RepositoryRecord } from './record.js';
import { backupIsUnfinished } from './unfinished.js';
import { judgeSnapshots, retentionOf } from './verdicts.js';

/** Everything that one round of maintenance decides from. */
export interface Situation {
  now: Date;
  floorDays: number;
  record: RepositoryRecord;
  ledger: Ledger;
  /** The catalogue: for each snapshot, whether it has a reason to stay. */
  kept: Map<Id, boolean>;
  /** A commit is under way, so the catalogue may lack a snapshot. */
  committing: boolean;
  /** A restore job may be reading its packs, so none is repacked. */
  restoring: boolean;
  deletionHeld: boolean;
}

export interface Ruling {
  ledger: Ledger;
  lockingTo: Date;
  /** Lower than before if something was reprieved, whose lock must catch up. */
  lockedUntil: Date;
}

/** Maintenance's side of MongoDB. Every argument and result can cross between threads. */
export interface Books {
  situation(): Promise<Situation>;
  backupIsUnfinished(): Promise<boolean>;
  /** Null if anything was committed, pinned or held since `record` was read. */
  rule(record: RepositoryRecord, ruling: Ruling): Promise<RepositoryRecord | null>;
  /** After deleting. A stale call does nothing, and the next round finds the objects gone. */
  settle(record: RepositoryRecord, ledger: Ledger): Promise<void>;
  /** Moves the lock date on with no ruling, which can never do harm. Retention is then still owed. */
  advance(lockingTo: Date): Promise<void>;
  extended(record: RepositoryRecord): Promise<void>;
  /** Throws while our clock is far from the storage's. */
  confirmClock(): Promise<void>;
}

export function booksOf(context: Context, device_id: string, confirmClock: () => Promise<void>): Books {
  const { db, clock } = context;
  const _id = device_id;

  /** Shows the ledger in the catalogue. Repeated each round, in case a crash came between the two. */
  async function publish(ledger: Ledger): Promise<void> {
    const catalog = db.snapshots.find({ device_id }, { projection: { snapshot_id: 1, expires_at: 1 } });
    const changes = db.snapshots.initializeUnorderedBulkOp();
    for await (const { _id, snapshot_id, expires_at } of catalog) {
      const sentence = ledger.get(`snapshots/${snapshot_id}`);
      if (sentence?.deleting) changes.find({ _id }).deleteOne();
      else if (sentence?.until.getTime() !== expires_at?.getTime()) {
        changes
          .find({ _id })
          .updateOne(sentence ? { $set: { expires_at: sentence.until } } : { $unset: { expires_at: true } });
      }
    }
    if (changes.batches.length > 0) await changes.execute();
  }

  return {
    async situation() {
      // In this order. A commit that passed the fence before the record was read is then either
      // still under way or in the catalogue, and any later one voids the ruling.
      const record = (await db.repositories.findOne({ _id }))!;
      const committing = (await db.jobs.findOne({ device_id, 'commits.stored': false })) !== null;
      const ledger = await readLedger(context, record);
      if (!(await db.repositories.findOne({ _id, ledger_id: record.ledger_id }))) return this.situation();
      await publish(ledger);
      const verdicts = await judgeSnapshots(
        context,
        device_id,
        (await retentionOf(context, record)).retention,
      );
      return {
        now: clock.now(),
        floorDays: (await scheduleOf(context, device_id)).floorDays,
        record,
        ledger,
        kept: new Map(verdicts.map(({ snapshot, reasons }) => [snapshot.id, reasons.length > 0])),
        committing,
        restoring:
          (await db.jobs.findOne({ state: 'running', 'restore.from_device_id': device_id })) !== null,
        deletionHeld: Boolean(await readSingleton(db, 'deletion_hold')),
      };
    },

    backupIsUnfinished: () => backupIsUnfinished(context, device_id),

    async rule(record, { ledger, lockingTo, lockedUntil }) {
      const ruled = await replaceLedger(
        context,
        record,
        ledger,
        { fence: record.fence },
        {
          $max: { locking_to: lockingTo },
          $min: { locked_until: lockedUntil },
          $unset: { prune_asked: true },
        },
      );
      if (ruled) await publish(ledger);
      return ruled;
    },

    async settle(record, ledger) {
      const before = await readLedger(context, record);
      const $pullAll = { unsound: record.unsound.filter((key) => before.has(key) && !ledger.has(key)) };
      await replaceLedger(context, record, ledger, {}, { $pullAll });
    },

    async advance(lockingTo) {
      await db.repositories.updateOne(
        { _id },
        { $max: { locking_to: lockingTo }, $inc: { generation: 1 }, $set: { prune_asked: true } },
      );
    },

    async extended({ ledger_id, locking_to }) {
      // Under another ledger, something may have been reprieved that this round passed over.
      await db.repositories.updateOne({ _id, ledger_id }, { $max: { locked_until: locking_to } });
    },

    confirmClock,
  };
}
