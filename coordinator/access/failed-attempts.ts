import { LRUCache } from 'lru-cache';
import type { Clock } from '../../shared/clock.js';
import { FAILED_ATTEMPTS_WINDOW } from '../margins.js';

const MAX_CALLERS = 10_000;

/** Counts each caller's failures, in a window that opens with the first of them. */
export class FailedAttempts {
  private readonly windows = new LRUCache<string, { endsAt: number; count: number }>({ max: MAX_CALLERS });

  constructor(private readonly clock: Clock) {}

  /** Adds one, and gives the count so far. */
  add(caller: string): number {
    const now = this.clock.now().getTime();
    const known = this.windows.get(caller);
    const window = known && known.endsAt > now ? known : { endsAt: now + FAILED_ATTEMPTS_WINDOW, count: 0 };
    this.windows.set(caller, window);
    return ++window.count;
  }
}
