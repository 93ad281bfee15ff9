import { onThisThread, type Verifiers } from '../check/verifiers.js';
import { errors } from '../errors.js';
import type { BlobLocation } from '../repository/blob-index.js';
import type { BlobReader } from '../repository/blob-reader.js';
import { mapInGroup } from '../threads/task-group.js';
import { inBatches } from './batches.js';

/** Reads and hashes one copy of each blob, trying them in the order given. A blob that has none stops the prune. */
export async function soundCopies(
  reader: BlobReader,
  candidates: BlobLocation[][],
  { signal, verifiers = onThisThread(reader.repository) }: { signal?: AbortSignal; verifiers?: Verifiers },
): Promise<BlobLocation[]> {
  const batches = inBatches(candidates, ([first]) => first!);
  const chosen = await mapInGroup(batches, verifiers.size + 2, async (batch) => {
    signal?.throwIfAborted();
    const firsts = batch.map(([first]) => first!);
    const sound = await soundAmong(reader, firsts, verifiers);
    for (const found of await reader.findSound(batch.filter(([first]) => !sound.has(first!)))) {
      if (typeof found === 'string') throw errors.prune_stopped(found);
      sound.add(found.copy);
    }
    return [...sound];
  });
  return chosen.flat();
}

async function soundAmong(
  reader: BlobReader,
  copies: BlobLocation[],
  verifiers: Verifiers,
): Promise<Set<BlobLocation>> {
  const buffers: Uint8Array[] = [];
  const fetched = [...(await reader.fetchCopies(copies, buffers))].flatMap(([copy, blob]) =>
    typeof blob === 'string' ? [] : [{ copy, blob }],
  );
  const verdicts = await verifiers.run(
    'verifyBlobs',
    fetched.map(({ blob }) => blob),
    buffers,
  );
  return new Set(fetched.filter((_, position) => verdicts[position]).map(({ copy }) => copy));
}
