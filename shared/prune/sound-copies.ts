import type { BlobLocation } from '../repository/blob-index.js';
import { inStorageOrder, type BlobReader, type SoundCopy } from '../repository/blob-reader.js';
import { errors } from '../errors.js';
import { MIB } from '../sizes.js';

const BATCH_BYTES = 16 * MIB;
const BATCH_BLOBS = 1000;

/** Reads and hashes one copy of each blob, trying them in the order given. A blob that has none stops the prune. */
export async function* soundCopies(
  reader: BlobReader,
  candidates: BlobLocation[][],
  signal?: AbortSignal,
): AsyncGenerator<SoundCopy[]> {
  const sorted = candidates.toSorted((a, b) => inStorageOrder(a[0]!, b[0]!));
  for (let start = 0, end = 0; start < sorted.length; start = end) {
    signal?.throwIfAborted();
    for (let bytes = 0; end < sorted.length && end - start < BATCH_BLOBS && bytes < BATCH_BYTES; end++) {
      bytes += sorted[end]![0]!.length;
    }
    yield (await reader.findSound(sorted.slice(start, end))).map((found) => {
      if (typeof found === 'string') throw errors.prune_stopped(found);
      return found;
    });
  }
}
