import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { Census } from './census.js';
import type { CensusTask } from './census-worker.js';

export type CensusTaker = (only: string | undefined, signal: AbortSignal) => Promise<Census>;

/** Counts on a thread of its own, away from the loop that schedules and answers. */
export function censusThread(storageUrl: string): CensusTaker {
  return async (only, signal) => {
    const workerData: CensusTask = { storageUrl, only };
    const worker = new Worker(createRequire(import.meta.url).resolve('#census-worker'), { workerData });
    // `once` reports the first failure. A later one, while the thread is being ended, must not crash us.
    worker.on('error', () => undefined);
    try {
      const [census] = (await once(worker, 'message', { signal })) as [Census];
      return census;
    } finally {
      await worker.terminate();
    }
  };
}
