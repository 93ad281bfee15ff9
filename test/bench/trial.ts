import type { DataFile } from './data.js';
import type { Results } from './results.js';

/** One data set, ready to be timed. */
export interface Trial {
  source: string;
  files: DataFile[];
  /** Nothing in it is deleted until the end: ext4 creates files slowly where many were just removed. */
  scratch: string;
  rounds: number;
  /** Whether bkp plays one more round, under a profiler. */
  profiled: boolean;
  results: Results;
}
