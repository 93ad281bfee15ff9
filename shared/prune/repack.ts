import { Packer } from '../backup/packer.js';
import { errors } from '../errors.js';
import type { BlobLocation } from '../repository/blob-index.js';
import type { BlobReader } from '../repository/blob-reader.js';
import { writeIndex } from '../repository/index-files.js';
import { shortId } from '../repository/layout.js';
import { encodeHeader } from '../repository/pack.js';
import { free, movable } from '../threads/memory.js';
import { mapInGroup } from '../threads/task-group.js';
import { inBatches } from './batches.js';
import { sum } from './plan.js';
import type { PackUse, Survey } from './survey.js';

const FETCHES = 3;

/**
 * Copies the live blobs of `packs` into new ones, and indexes those. It only adds, so it needs no lease.
 * The next survey reads the new copies back and hashes them, and only then finds the old packs empty.
 */
export async function repack(
  { reader, keepers, inventory }: Survey,
  packs: PackUse[],
  { signal, onCopied }: { signal?: AbortSignal; onCopied?: (bytes: number) => void } = {},
): Promise<void> {
  const sources = new Set(packs.map(({ id }) => id));
  const moving = [];
  for (const copy of keepers) if (sources.has(copy.pack)) moving.push(copy);

  const packer = new Packer(reader.repository, inventory.packSizes.values());
  // Fetched together and packed in turn, so that what lay side by side still does.
  let packed = Promise.resolve();
  try {
    await mapInGroup(
      inBatches(moving, (copy) => copy),
      FETCHES,
      (blobs) => {
        packed = Promise.all([fetchJoined(reader, blobs), packed]).then(async ([bytes]) => {
          signal?.throwIfAborted();
          await packer.add({ header: encodeHeader(blobs), bytes });
          onCopied?.(sum(blobs, ({ length }) => length));
        });
        return packed;
      },
    );
    await packer.finish();
  } finally {
    await packer.settle();
  }
  await writeIndex(reader.repository, packer.stored);
}

/** The copies end to end, still sealed. One that is missing or damaged stops the prune. */
async function fetchJoined(reader: BlobReader, copies: BlobLocation[]): Promise<Buffer> {
  const buffers: Uint8Array[] = [];
  const fetched = await reader.fetchCopies(copies, buffers);
  const sealed = copies.map((copy) => {
    const blob = fetched.get(copy)!;
    if (typeof blob === 'string') throw errors.prune_stopped(blob);
    if (reader.repository.cipher.isAuthentic(blob.bytes)) return blob.bytes;
    throw errors.prune_stopped(
      errors.data_damaged(`Blob ${shortId(copy.id)}`, 'it fails authentication').message,
    );
  });
  const joined = Buffer.concat(sealed);
  free(movable(buffers));
  return joined;
}
