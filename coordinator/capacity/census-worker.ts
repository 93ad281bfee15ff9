import { parentPort, workerData } from 'node:worker_threads';
import { takeCensus } from './census.js';
import { openListing } from './listing.js';

export interface CensusTask {
  storageUrl: string;
  only: string | undefined;
}

const { storageUrl, only } = workerData as CensusTask;
parentPort?.postMessage(await takeCensus(await openListing(storageUrl), only));
