import { plainLength, type BlobType, type PackedBlob } from './blob.js';
import type { BlobIndex } from './blob-index.js';
import type { Id } from './layout.js';

/** Honest runs store a blob again only to replace a copy that is damaged or condemned. */
export const MAX_COPIES = 64;

/**
 * Why a device's pack must not join the index, if it must not. Its header is only its word: restic trusts the
 * length that any one copy of a blob states, and each further copy slows every look-up of a blob.
 */
export function falseClaimIn(blobs: PackedBlob[], index: BlobIndex): string | undefined {
  const seen: Record<BlobType, Map<Id, { copies: number; length: number }>> = {
    data: new Map(),
    tree: new Map(),
  };
  for (const blob of blobs) {
    let known = seen[blob.type].get(blob.id);
    if (!known) {
      const stored = index.locate(blob.type, blob.id);
      // A commit does not see condemned or damaged packs, so the stored copies may disagree among themselves.
      const alike = stored.find((copy) => plainLength(copy) === plainLength(blob));
      known = { copies: stored.length, length: plainLength(alike ?? stored[0] ?? blob) };
      seen[blob.type].set(blob.id, known);
    }
    if (known.length !== plainLength(blob)) return 'it gives a stored blob another length';
    if (++known.copies > MAX_COPIES) return `it holds a blob that is stored ${MAX_COPIES} times already`;
  }
  return undefined;
}
