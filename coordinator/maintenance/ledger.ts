import type { Filter, UpdateFilter } from 'mongodb';
import type { Context } from '../context.js';
import { newId } from '../database/ids.js';
import type { RepositoryRecord } from './record.js';

/** A condemned object's lock is no longer extended, and no new snapshot may use it. */
export interface Sentence {
  /** When its lock ends, and it may be deleted. */
  until: Date;
  /** Past this point it cannot be reprieved, since some coordinator may be deleting it. */
  deleting: boolean;
}

/** By key. */
export type Ledger = Map<string, Sentence>;

/** A ledger is written whole under a new id, and takes effect when the repository's record names it. */
export interface LedgerPage extends Sentence {
  _id: string;
  device_id: string;
  ledger_id: string;
  keys: string[];
}

const KEYS_PER_PAGE = 20_000;

/** It can be incomplete if the record has been replaced meanwhile, which a conditional write then shows. */
export async function readLedger(
  { db }: Context,
  { _id: device_id, ledger_id }: RepositoryRecord,
): Promise<Ledger> {
  const ledger: Ledger = new Map();
  if (ledger_id === null) return ledger;
  for await (const { keys, until, deleting } of db.ledgers.find({ device_id, ledger_id })) {
    const sentence = { until, deleting };
    for (const key of keys) ledger.set(key, sentence);
  }
  return ledger;
}

/** Gives the record as it then is, or null if it no longer matched `onlyIf` or had another ledger by now. */
export async function replaceLedger(
  { db }: Context,
  record: RepositoryRecord,
  ledger: Ledger,
  onlyIf: Filter<RepositoryRecord>,
  change: UpdateFilter<RepositoryRecord> = {},
): Promise<RepositoryRecord | null> {
  const { _id: device_id } = record;
  const ledger_id = ledger.size === 0 ? null : newId();
  if (ledger_id !== null)
    await db.ledgers.insertMany(
      paginate(ledger).map((page) => ({ _id: newId(), device_id, ledger_id, ...page })),
    );

  const replaced = await db.repositories.findOneAndUpdate(
    { ...onlyIf, _id: device_id, ledger_id: record.ledger_id },
    { ...change, $set: { ...change.$set, ledger_id }, $inc: { generation: 1, fence: 1 } },
    { returnDocument: 'after' },
  );
  const unused = replaced ? record.ledger_id : ledger_id;
  if (unused !== null) await db.ledgers.deleteMany({ device_id, ledger_id: unused });
  return replaced;
}

function paginate(ledger: Ledger): (Sentence & { keys: string[] })[] {
  const pages: (Sentence & { keys: string[] })[] = [];
  const open = new Map<string, string[]>();
  for (const [key, { until, deleting }] of ledger) {
    const kind = `${until.getTime()} ${deleting}`;
    let keys = open.get(kind);
    if (!keys || keys.length >= KEYS_PER_PAGE) {
      open.set(kind, (keys = []));
      pages.push({ until, deleting, keys });
    }
    keys.push(key);
  }
  return pages;
}
