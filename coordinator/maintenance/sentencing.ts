import { DAY } from '../../shared/clock.js';
import type { Ledger } from './ledger.js';

export interface Findings {
  /** Keys that must stay. Any that are condemned are reprieved. */
  needed: ReadonlySet<string>;
  unneeded: Iterable<string>;
  /** When the locks of the newly condemned end. */
  until: Date;
  /** Sentences that have ended by then are carried out. Undefined while nothing may be deleted. */
  deleteBy: Date | undefined;
}

/** The next ledger, and whether it reprieves anything. */
export function nextLedger(
  ledger: Ledger,
  { needed, unneeded, until, deleteBy }: Findings,
): { ledger: Ledger; reprieves: boolean } {
  const next: Ledger = new Map();
  let reprieves = false;
  for (const [key, sentence] of ledger) {
    if (sentence.deleting || !needed.has(key)) next.set(key, sentence);
    else reprieves = true;
  }
  for (const key of unneeded) {
    if (!next.has(key) && !needed.has(key)) next.set(key, { until, deleting: false });
  }
  for (const [key, sentence] of next) {
    if (deleteBy && sentence.until <= deleteBy) next.set(key, { ...sentence, deleting: true });
  }
  return { ledger: next, reprieves };
}

export function dueKeys(ledger: Ledger, now: Date): string[] {
  return [...ledger].filter(([, { until }]) => until <= now).map(([key]) => key);
}

/** What storage would not let go of is tried again the next day. */
export function afterDeleting(ledger: Ledger, tried: string[], stayed: Iterable<string>, now: Date): Ledger {
  const next = new Map(ledger);
  for (const key of tried) next.delete(key);
  for (const key of stayed) next.set(key, { until: new Date(now.getTime() + DAY), deleting: true });
  return next;
}

export function earliestEnd(ledger: Ledger): Date | undefined {
  let earliest: Date | undefined;
  for (const { until } of ledger.values()) if (!earliest || until < earliest) earliest = until;
  return earliest;
}
