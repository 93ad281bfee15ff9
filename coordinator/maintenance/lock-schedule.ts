import { createHash } from 'node:crypto';
import { DAY, MINUTE } from '../../shared/clock.js';
import { lockStepDays } from '../margins.js';

/** Locks are extended this share of a step before they would sink below the floor: a day, at the default floor. */
const LEAD_SHARE = 1 / 14;
/** Even with a floor of 0, a download that began before a repack must still find the old pack. */
const READERS_GRACE = 15 * MINUTE;

/** When one repository's locks move on. All its objects share one date, which advances a step at a time. */
export class LockSchedule {
  private readonly floor: number;
  private readonly lead: number;
  /** A step less the lead, so that nothing stays locked for longer than the floor and one step. */
  private readonly period: number;
  /** From the id, so that a fleet's work is spread evenly over each period. */
  private readonly phase: number;

  constructor(
    repositoryId: string,
    readonly floorDays: number,
  ) {
    const step = lockStepDays(floorDays) * DAY;
    this.floor = floorDays * DAY;
    this.lead = Math.round(step * LEAD_SHARE);
    this.period = step - this.lead;
    this.phase = createHash('sha256').update(repositoryId).digest().readUIntBE(0, 6) % this.period;
  }

  /** The date that a step taken now locks to. In whole seconds, as S3 keeps it. */
  target(now: Date): Date {
    const steps = Math.floor((now.getTime() + this.lead - this.phase) / this.period) + 1;
    return new Date(Math.ceil((this.phase + steps * this.period + this.floor) / 1000) * 1000);
  }

  /** When locks that end at `lockedUntil` are due to be extended. */
  dueAt(lockedUntil: Date): Date {
    return new Date(lockedUntil.getTime() - this.floor - this.lead);
  }

  /** From then on, extending waits for nothing. */
  urgentAt(lockedUntil: Date): Date {
    return new Date(lockedUntil.getTime() - this.floor - this.lead / 2);
  }

  /** The date for what is written now: the repository's own, unless that has fallen behind. */
  atLeastFloor(lockingTo: Date, now: Date): Date {
    return new Date(Math.max(lockingTo.getTime(), now.getTime() + this.floor));
  }

  /** When what is condemned now may be deleted. */
  sentenceEnd(lockingTo: Date, now: Date): Date {
    return this.atLeastFloor(lockingTo, new Date(now.getTime() + READERS_GRACE));
  }

  isBehind(lockedUntil: Date, now: Date): boolean {
    return this.floor > 0 && lockedUntil.getTime() < now.getTime() + this.floor;
  }
}
