export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** The source of the present time. Tests pass their own, to live through a year in seconds. */
export interface Clock {
  now(): Date;
}

export const systemClock: Clock = { now: () => new Date() };

/** A longer timer would fire at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;
