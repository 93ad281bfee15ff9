import { LRUCache } from 'lru-cache';
import { HOUR, MINUTE } from '../../shared/clock.js';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { rosterOf } from '../fleet/roster.js';

/** A figure over fewer devices is worked out for each request. */
export const MANY_DEVICES = 2000;
/** An older figure is still given, while a new one is worked out. */
const RENEWED_AFTER = 5 * MINUTE;
/** An older one is never given. */
const USELESS_AFTER = HOUR;
const MOST_KEPT = 200;

/** `asOf` is when the work on it began. Whoever shows the figure shows that too. */
export type Dated<Figure> = { figure: Figure; asOf: Date };

interface Kept {
  newest?: Dated<unknown>;
  working?: Promise<Dated<unknown>>;
}

/** Keeps the figures that move slowly and take seconds to sum over a large fleet's history. */
export class RecentFigures {
  private readonly kept = new LRUCache<string, Kept>({ max: MOST_KEPT });

  constructor(private readonly context: Context) {}

  /** `question` holds all that the figure depends on, besides `scope`, the devices and their history. */
  async get<Figure>(scope: Scope, question: unknown[], sum: () => Promise<Figure>): Promise<Dated<Figure>> {
    const { clock, log } = this.context;
    const dated = async (): Promise<Dated<Figure>> => ({ asOf: clock.now(), figure: await sum() });
    if ((await rosterOf(this.context)).tallyOf(scope).states.total < MANY_DEVICES) return dated();

    const key = JSON.stringify([scope.tenant_id, ...question]);
    const kept = this.kept.get(key) ?? {};
    this.kept.set(key, kept);
    const renew = (): Promise<Dated<unknown>> =>
      (kept.working ??= dated()
        .then((newest) => (kept.newest = newest))
        .finally(() => (kept.working = undefined)));

    const age = kept.newest ? clock.now().getTime() - kept.newest.asOf.getTime() : Infinity;
    if (age < 0 || age > USELESS_AFTER) return (await renew()) as Dated<Figure>;
    if (age > RENEWED_AFTER && !kept.working)
      renew().catch((err: unknown) => log.warn({ err, question }, 'A figure could not be renewed'));
    return kept.newest as Dated<Figure>;
  }
}
