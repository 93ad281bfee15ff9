import { SECOND } from '../clock.js';
import type { Stat } from '../filesystem/entry.js';
import { formatTimestamp, parseTimestamp } from '../filesystem/timestamp.js';

/** How long two writes can be apart and still get one ctime: a kernel tick, or FAT's two seconds. */
const FINE_TICK_MS = 20;
const COARSE_TICK_MS = 2 * SECOND;

/** A ctime before this many seconds since 1970 has settled on any file system. */
export function settledBefore(): number {
  return Math.floor((Date.now() - COARSE_TICK_MS) / SECOND) - 1;
}

/**
 * Milliseconds to wait before reading a file that was written just now. A second write within the
 * same tick would leave its times as they are, and no later backup would notice it.
 */
export function settlingTime(stat: Stat): number {
  if (stat.ctime < formatTimestamp(settledBefore(), 0)) return 0;
  const { seconds, nanoseconds } = parseTimestamp(stat.ctime);
  const tick = nanoseconds === 0 ? COARSE_TICK_MS : FINE_TICK_MS;
  const age = Date.now() - (seconds * SECOND + nanoseconds / 1e6);
  // A ctime far in the future comes from another machine's clock, and waiting would not help.
  return Math.abs(age) < tick ? tick - age : 0;
}
