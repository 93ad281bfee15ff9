import type { Clock } from '../shared/clock.js';
import type { Logger } from '../shared/log.js';
import type { Collections } from './database/collections.js';
import type { Timing } from './margins.js';

/** What nearly every operation of the coordinator needs. */
export interface Context {
  db: Collections;
  clock: Clock;
  log: Logger;
  timing: Timing;
}

export function fromNow(clock: Clock, milliseconds: number): Date {
  return new Date(clock.now().getTime() + milliseconds);
}
