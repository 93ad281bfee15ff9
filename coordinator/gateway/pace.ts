import { SECOND } from '../../shared/clock.js';

export interface Rate {
  perSecond: number;
  /** How much may come at once, after a rest. */
  burst: number;
}

/** Holds work to a rate by making it wait, so that nothing honest is ever lost to it. */
export class Pace {
  private paidUntil = 0;

  constructor(private readonly rate: Rate) {}

  /** Gives the milliseconds that work of this cost has to wait. */
  take(cost: number, now: number = performance.now()): number {
    const { perSecond, burst } = this.rate;
    this.paidUntil = Math.max(this.paidUntil, now) + (cost * SECOND) / perSecond;
    return Math.max(0, this.paidUntil - now - (burst * SECOND) / perSecond);
  }
}
