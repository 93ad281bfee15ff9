import { availableParallelism } from 'node:os';

/** Each thread may hold a large repository's index, so there is a limit however large the machine. */
function shareOfCores(share: number, least: number, most: number): number {
  return Math.min(Math.max(Math.floor(availableParallelism() * share), least), most);
}

/** Two at least wherever one large repository would otherwise hold up all the others. */
export const THREADS = {
  commits: shareOfCores(1, 2, 16),
  maintenance: shareOfCores(1 / 2, 2, 8),
  browsing: shareOfCores(1 / 2, 2, 8),
  verification: shareOfCores(1 / 4, 1, 4),
};
