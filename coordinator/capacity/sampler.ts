import { setTimeout as sleep } from 'node:timers/promises';
import type { Filter } from 'mongodb';
import { HOUR, SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { Scope } from '../access/principal.js';
import { fromNow, type Context } from '../context.js';
import { unlessDuplicate } from '../database/failures.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import { SAMPLE_LEASE, SAMPLE_LIMIT, SAMPLE_RETRY } from '../margins.js';
import { whileRenewing } from '../repeat.js';
import type { CensusTaker } from './census-thread.js';
import { carryOverUnlisted, deviceStandings, publishDeviceCounts } from './device-counts.js';
import { dayOf, publishSample, signedSoFar } from './samples.js';

const PLATFORM = 'platform';
const FRESH_FOR = 20 * HOUR;
const POLL_INTERVAL = SECOND / 10;
const NEVER = new Date(0);

/** How coordinators agree on who counts what, and when. */
export interface Sampling {
  /** `platform`, or the id of a customer who asked for a count of their own prefix. */
  _id: string;
  /** Requests are numbered. A walk serves those that were made before it began. */
  requested: number;
  served: number;
  /** When the newest published walk began. */
  sampled_at: Date;
  holder: string | null;
  lease_expires_at: Date;
  /** Of the newest walk. Only a request starts another before `retry_at`. */
  failure: string | null;
  retry_at: Date;
}

/**
 * A sample from before this time is due again. Aiming for midnight rather than for 24 hours leaves no day
 * of a usage report without one.
 */
export function dueIfBefore(now: Date, startingUp: boolean): Date {
  const old = now.getTime() - FRESH_FOR;
  return new Date(startingUp ? old : Math.min(old, Date.parse(dayOf(now))));
}

/** Takes each sample once, however many coordinators run. */
export class Sampler {
  private readonly closing = new AbortController();
  private startingUp = true;
  private walking: Promise<void> | undefined;

  constructor(
    private readonly context: Context,
    private readonly takeCensus: CensusTaker,
  ) {}

  /** Takes the samples that are due or asked for, one at a time. */
  tick(): Promise<void> {
    return (this.walking ??= this.walkAll().finally(() => (this.walking = undefined)));
  }

  /** Asks for a count that begins after now. False if it is still walking after `patience`, and goes on. */
  async force(scope: Scope, patience: number): Promise<boolean> {
    const { db, log } = this.context;
    const _id = scope.tenant_id ?? PLATFORM;
    await this.establish(_id);
    const asked = await db.samplings.findOneAndUpdate({ _id }, { $inc: { requested: 1 } });
    const impatient = AbortSignal.timeout(patience);
    do {
      this.tick().catch((error: unknown) => log.warn({ err: error }, 'Sampling failed'));
      await sleep(POLL_INTERVAL);
      const done = await db.samplings.findOne({ _id, served: { $gt: asked?.requested } });
      // The cause names the storage, which is not a customer's business.
      if (done?.failure) throw errors.sample_failed(_id === PLATFORM ? done.failure : 'Try again later.');
      if (done) return true;
    } while (!impatient.aborted);
    return false;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.walking?.catch(() => undefined);
  }

  private async establish(_id: string): Promise<void> {
    const times = { sampled_at: NEVER, lease_expires_at: NEVER, retry_at: NEVER };
    const fresh = { _id, requested: 0, served: 0, holder: null, failure: null, ...times };
    await unlessDuplicate(this.context.db.samplings.insertOne(fresh));
  }

  private async walkAll(): Promise<void> {
    if (this.startingUp) await this.establish(PLATFORM);
    while (!this.closing.signal.aborted) {
      const claimed = await this.claim();
      this.startingUp = false;
      if (!claimed) return;
      await this.walk(claimed);
    }
  }

  private claim(): Promise<Sampling | null> {
    const { db, clock } = this.context;
    const now = clock.now();
    const daily = { _id: PLATFORM, sampled_at: { $lt: dueIfBefore(now, this.startingUp) } };
    const asked = { $expr: { $gt: ['$requested', '$served'] } };
    return db.samplings.findOneAndUpdate(
      { lease_expires_at: { $lte: now }, $or: [{ ...daily, retry_at: { $lte: now } }, asked] },
      { $set: { holder: newId(), lease_expires_at: fromNow(clock, SAMPLE_LEASE) } },
      // The longest unsampled goes first, so that one who keeps asking cannot starve the rest.
      { returnDocument: 'after', sort: { sampled_at: 1 } },
    );
  }

  private async walk({ _id, holder, requested: served }: Sampling): Promise<void> {
    const { db, clock, log } = this.context;
    const held: Filter<Sampling> = { _id, holder };
    const change = async (fields: Partial<Sampling>): Promise<boolean> =>
      (await db.samplings.updateOne(held, { $set: fields })).matchedCount > 0;
    const renew = (): Promise<boolean> => change({ lease_expires_at: fromNow(clock, SAMPLE_LEASE) });

    const scope: Scope = _id === PLATFORM ? {} : { tenant_id: _id };
    const sampled_at = clock.now();
    const stop = AbortSignal.any([this.closing.signal, AbortSignal.timeout(SAMPLE_LIMIT)]);
    let outcome: Partial<Sampling> = {};
    try {
      await whileRenewing(log, { name: "a sample's lease", lasts: SAMPLE_LEASE, renew }, async () => {
        const signed = await signedSoFar(this.context, scope);
        // A customer's own count must not give its devices a new day's share of the free space.
        const standings = _id === PLATFORM ? await deviceStandings(this.context) : [];
        const census = await this.takeCensus(scope.tenant_id, stop);
        if (!(await renew())) return;
        await carryOverUnlisted(this.context, census);
        await publishDeviceCounts(this.context, standings, census);
        await publishSample(this.context, scope, census, sampled_at, signed);
      });
      outcome = { served, sampled_at, failure: null, retry_at: NEVER };
    } catch (error) {
      // A walk that a shutdown cut short stays due, for whichever coordinator looks next.
      if (!this.closing.signal.aborted) {
        log.warn({ err: error }, 'Storage could not be counted, and no sample was recorded');
        outcome = { served, failure: messageOf(error), retry_at: fromNow(clock, SAMPLE_RETRY) };
      }
    }
    await change({ ...outcome, holder: null, lease_expires_at: NEVER });
  }
}
