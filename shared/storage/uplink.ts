import { EventEmitter, once } from 'node:events';
import { MINUTE, SECOND } from '../clock.js';
import { isPassing } from '../coded-error.js';
import { retry, type RetryOptions } from '../retry.js';
import { KIB, MIB } from '../sizes.js';
import type { Storage, Uplink } from './storage.js';
import type { Wire } from './wire.js';

/** A pack that is cut off is sent again whole, so no more is under way than the link carries in this time. */
const TIME_AT_STAKE = MINUTE;
const SMALLEST_WINDOW = 512 * KIB;
/** The window is shared by this many packs, unless that would make them smaller than `FAIR_PACK_BYTES`. */
const PACKS_AT_ONCE = 3;
const FAIR_PACK_BYTES = 6 * MIB;
const SHRINKING_ON_FAILURE = 4;
const GROWTH_ON_SUCCESS = 1.25;
const SPEED_CHECK_INTERVAL = 10 * SECOND;
/** The system's buffers hide how a smaller backlog moves. */
const TELLING_BACKLOG = 8 * MIB;

/** Learns how much a link can be trusted with at once. On a good one it never gets in the way. */
export class AdaptiveUplink implements Uplink {
  /** What the link was last seen to carry in `TIME_AT_STAKE`. */
  private carried = Infinity;
  /** What it is thought to carry before it breaks again. */
  private trusted = Infinity;
  private underWay = 0;
  private readonly uploads = new EventEmitter();

  constructor(
    private readonly storage: Storage,
    private readonly wire: Wire,
    private readonly retrying: RetryOptions,
  ) {}

  get packBytes(): number {
    return Math.max(this.window / PACKS_AT_ONCE, Math.min(this.window, FAIR_PACK_BYTES));
  }

  async offer(key: string, pack: Uint8Array, isDivisible: boolean): Promise<boolean> {
    if (this.underWay > 0 && this.underWay + pack.length > this.window) {
      await once(this.uploads, 'ended');
      return false;
    }
    const attempt = (): Promise<boolean> =>
      this.attempt(key, pack, () => isDivisible && pack.length > this.packBytes);
    this.underWay += pack.length;
    try {
      return await attempt();
    } catch (error) {
      if (!isPassing(error)) throw error;
      // Patience counts from here, however long the first attempt took to fail.
      this.retrying.onFailure?.(error);
      return await retry(attempt, this.retrying);
    } finally {
      this.underWay -= pack.length;
      this.uploads.emit('ended');
    }
  }

  private get window(): number {
    const allowed = (this.wire.up.limit * TIME_AT_STAKE) / SECOND;
    return Math.max(SMALLEST_WINDOW, Math.min(allowed, this.carried, this.trusted));
  }

  private async attempt(key: string, pack: Uint8Array, isTooLarge: () => boolean): Promise<boolean> {
    if (isTooLarge()) return false;
    const before = { time: performance.now(), moved: this.wire.up.moved, underWay: this.underWay };
    const load = (): number => Math.max(before.underWay, this.underWay);
    const abandon = new AbortController();
    const watch = this.watchSpeed(() => isTooLarge() && abandon.abort());
    try {
      await this.storage.create(key, pack, { signal: abandon.signal });
      const time = performance.now() - before.time;
      const carried = (load() * TIME_AT_STAKE) / time;
      // A quick upload may have been a small one, so it only shows the least that the link can do.
      this.carried = time > TIME_AT_STAKE ? carried : Math.max(this.carried, carried);
      this.trusted = Math.max(this.trusted, SMALLEST_WINDOW) * GROWTH_ON_SUCCESS;
      return true;
    } catch (error) {
      if (abandon.signal.aborted) return false;
      // Where nothing was sent, the link is down, and smaller packs would not help.
      if (isPassing(error) && this.wire.up.moved > before.moved)
        this.trusted = Math.min(this.trusted, load() / SHRINKING_ON_FAILURE);
      throw error;
    } finally {
      clearInterval(watch);
    }
  }

  /** The first packs leave before anything is known of the link. */
  private watchSpeed(onSlow: () => void): NodeJS.Timeout {
    const { wire } = this;
    let moved = wire.up.moved;
    return setInterval(() => {
      const carried = ((wire.up.moved - moved) * TIME_AT_STAKE) / SPEED_CHECK_INTERVAL;
      moved = wire.up.moved;
      if (wire.unsent <= Math.max(2 * carried, TELLING_BACKLOG)) return;
      this.carried = carried;
      onSlow();
    }, SPEED_CHECK_INTERVAL);
  }
}
