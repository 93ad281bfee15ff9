import pLimit, { type LimitFunction } from 'p-limit';
import { SECOND } from '../../shared/clock.js';

/** Work that has taken this long may well take hours. */
const PATIENCE = 10 * SECOND;

/** The most tasks that lanes of this size run at once. */
export const widthOf = (size: number): number => 2 * size;

/**
 * Runs `size` tasks at once. One that proves slow moves to one of as many side lanes, and frees its own,
 * so that a few huge or hostile repositories do not hold up the quick work of all the others.
 */
export class Lanes {
  private readonly main: LimitFunction;
  private readonly side: LimitFunction;

  constructor(
    private readonly size: number,
    private readonly patience: number = PATIENCE,
  ) {
    this.main = pLimit(size);
    this.side = pLimit(size);
  }

  get isFull(): boolean {
    return this.main.activeCount + this.main.pendingCount >= this.size;
  }

  run<Result>(task: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve) => {
      void this.main(() => {
        const running = Promise.resolve().then(task);
        resolve(running);
        return this.untilEndedOrAside(Promise.allSettled([running]));
      });
    });
  }

  private untilEndedOrAside(ended: Promise<unknown>): Promise<void> {
    return new Promise((leave) => {
      const moveAside = (): Promise<unknown> => {
        leave();
        return ended;
      };
      const slow = setTimeout(() => void this.side(moveAside), this.patience);
      void ended.then(() => {
        clearTimeout(slow);
        leave();
      });
    });
  }
}
