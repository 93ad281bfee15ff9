import { DAY, MINUTE } from '../../shared/clock.js';
import { GIB } from '../../shared/sizes.js';
import type { Verification } from './state.js';

export const DRILL_INTERVAL = DAY;
/** From the start of one pass to the start of the next, if the budget allows. */
export const PASS_INTERVAL_DAYS = 30;
/** A device that has never been proven is drilled this soon after a backup. */
export const FIRST_TURN_DELAY = 5 * MINUTE;
export const RETRY_DELAY = 10 * MINUTE;
/** The most of a pass that one turn reads, and so the most that a crash has to read again. */
export const MAX_SLICE_BYTES = GIB;

export function nextDrillAt({ drill }: Verification): number {
  return drill ? drill.at.getTime() + DRILL_INTERVAL : -Infinity;
}

export function nextSliceAt({ pass, read_through_at }: Verification): number {
  return pass || !read_through_at ? -Infinity : read_through_at.getTime() + PASS_INTERVAL_DAYS * DAY;
}

/** Never before `now`, which puts a repository with more to read behind all that were already waiting. */
export function nextTurnAt(state: Verification, now: Date): Date {
  return new Date(Math.max(now.getTime(), Math.min(nextDrillAt(state), nextSliceAt(state))));
}
