import { removeAll } from '../../shared/prune/remove.js';
import type { Storage } from '../../shared/storage/storage.js';
import type { Books, Situation } from './books.js';
import { afterDeleting, dueKeys, nextLedger } from './sentencing.js';

/** What makes a repository readable goes last. */
const ORDER = ['snapshots/', 'index/', 'data/', ''];

/** Condemns every object of a repository, and deletes those whose lock has ended. Returns false if it must try again. */
export async function purge(
  storage: Storage,
  books: Books,
  { now, record, ledger }: Situation,
  until: Date,
): Promise<boolean> {
  const unneeded: string[] = [];
  for await (const { key } of storage.list('')) unneeded.push(key);
  const next = nextLedger(ledger, { needed: new Set(), unneeded, until, deleteBy: now }).ledger;
  const due = dueKeys(next, now);
  if (due.length > 0) await books.confirmClock();
  const ruled = await books.rule(record, {
    ledger: next,
    lockingTo: record.locking_to,
    lockedUntil: record.locked_until,
  });
  if (!ruled) return false;

  const stayed: string[] = [];
  for (const folder of ORDER) {
    const keys = due.filter((key) => ORDER.find((each) => key.startsWith(each)) === folder);
    for (const key of await removeAll(storage, keys)) stayed.push(key);
  }
  if (due.length > 0) await books.settle(ruled, afterDeleting(next, due, stayed, now));
  return true;
}
