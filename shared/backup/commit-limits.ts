import type { TreeLimits } from '../check/tree-audit.js';
import { errors } from '../errors.js';
import { plainLength } from '../repository/blob.js';
import type { BlobIndex } from '../repository/blob-index.js';
import { MAX_DEPTH } from '../repository/layout.js';
import { GIB, KIB, MIB } from '../sizes.js';

/** Trees that repeat one another can describe more than any disk holds, in a few bytes. */
const MAX_ENTRIES = 200_000_000;
const MAX_BYTES = 1024 * 1024 * GIB;
/** No file system has longer names, nor longer paths at the greatest depth. */
const MAX_NAME_BYTES = 4 * KIB;
const MAX_PATH_BYTES = 4 * MIB + MAX_NAME_BYTES;
/** A walk holds the listing of each folder on its way down. */
const MAX_NESTED_LISTING_BYTES = 2 * GIB;
/** Listings shrink ten or twenty times. Those of sparse files shrink far more, and this is 90 TiB of holes. */
const MAX_INFLATION = 100;
const INFLATION_ALLOWANCE = 8 * GIB;

/** What one snapshot of a device may describe. Every later reader of the snapshot relies on these. */
export function commitLimits(index: BlobIndex): TreeLimits {
  let allowance = INFLATION_ALLOWANCE;
  const refuseIf = (isOver: boolean, limit: string): void => {
    if (isOver) throw errors.snapshot_too_large(limit);
  };
  return {
    beforeReading(tree) {
      const [copy] = index.locate('tree', tree);
      if (copy) allowance += MAX_INFLATION * copy.length - plainLength(copy);
      refuseIf(allowance < 0, `its listings may be ${MAX_INFLATION} times their stored size, and 8 GiB more`);
    },
    check({ entries, bytes, depth, longestName, longestPath, nestedListings }) {
      refuseIf(entries > MAX_ENTRIES, `it may hold ${MAX_ENTRIES} entries`);
      refuseIf(bytes > MAX_BYTES, 'it may hold 1 PiB');
      refuseIf(depth > MAX_DEPTH, `it may be ${MAX_DEPTH} folders deep`);
      refuseIf(longestName > MAX_NAME_BYTES, 'a name may take 4 KiB');
      refuseIf(longestPath > MAX_PATH_BYTES, 'a path may take 4 MiB');
      refuseIf(
        nestedListings > MAX_NESTED_LISTING_BYTES,
        'the listings of a folder and those above it may take 2 GiB',
      );
    },
  };
}
