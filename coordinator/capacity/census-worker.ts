import { serving } from '../threads/outcome.js';
import { takeCensus } from './census.js';
import { openListing } from './listing.js';

export interface CensusTask {
  storageUrl: string;
  only: string | undefined;
}

export default serving(async ({ storageUrl, only }: CensusTask) =>
  takeCensus(await openListing(storageUrl), only),
);
