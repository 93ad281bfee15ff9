import type { BlobLocation } from '../repository/blob-index.js';
import { inStorageOrder } from '../repository/blob-reader.js';
import { MIB } from '../sizes.js';

const BATCH_BYTES = 8 * MIB;
const BATCH_BLOBS = 2000;

/** Groups items so that each group's copies lie close together, and fit in memory. */
export function inBatches<T>(items: T[], copyOf: (item: T) => BlobLocation): T[][] {
  const batches: T[][] = [];
  let bytes = Infinity;
  for (const item of items.toSorted((a, b) => inStorageOrder(copyOf(a), copyOf(b)))) {
    if (bytes >= BATCH_BYTES || batches.at(-1)!.length >= BATCH_BLOBS) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)!.push(item);
    bytes += copyOf(item).length;
  }
  return batches;
}
