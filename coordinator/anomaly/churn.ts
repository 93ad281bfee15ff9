import type { Id } from '../../shared/repository/layout.js';

export interface Amount {
  files: number;
  bytes: number;
}

/** The source's snapshot before a run. */
export interface Baseline extends Amount {
  id: Id;
  time: Date;
  tree: Id;
}

/** What a run destroyed of its baseline. Files that were only moved, or edited, are in neither amount. */
export interface Churn {
  baseline: Omit<Baseline, 'tree'>;
  /** Replaced, under any name, by data that does not compress and is in no format that they had. */
  scrambled: Amount;
  /** Removed, emptied or blanked, with nothing in their place. */
  erased: Amount;
}

export const NOTHING: Amount = { files: 0, bytes: 0 };

/** Works out files and bytes by the same formula. */
export function amountBy(formula: (unit: keyof Amount) => number): Amount {
  return { files: formula('files'), bytes: formula('bytes') };
}
