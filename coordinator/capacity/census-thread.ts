import { onOwnThread } from '../threads/pool.js';
import type { Census } from './census.js';
import type { CensusTask } from './census-worker.js';

export type CensusTaker = (only: string | undefined, signal: AbortSignal) => Promise<Census>;

/** Counts on a thread of its own, away from the loop that schedules and answers. */
export function censusThread(storageUrl: string): CensusTaker {
  return (only, signal) => onOwnThread<CensusTask, Census>('#census-worker', { storageUrl, only }, signal);
}
