import { MINUTE, SECOND } from '../../../shared/clock.js';

/** How often what is on screen is asked for again. A hidden tab asks for nothing. */
export const PACE = {
  /** While a job that is shown is pending or running. */
  busy: SECOND,
  usual: 5 * SECOND,
  /** For what changes seldom, or costs much to work out. */
  slow: MINUTE,
} as const;

/** The options of a query that is asked once, because each read is audited. */
export const ONCE = { refetchInterval: false, refetchOnReconnect: false, meta: { settled: true } } as const;
