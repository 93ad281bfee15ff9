import { Packer } from '../backup/packer.js';
import { writeIndex } from '../repository/index-files.js';
import { encodeHeader } from '../repository/pack.js';
import { sum } from './plan.js';
import { soundCopies } from './sound-copies.js';
import type { PackUse, Survey } from './survey.js';

/**
 * Copies the live blobs of `packs` into new ones, and indexes those. It only adds, so it needs no lease.
 * The next survey reads the new copies back, and only then finds the old packs empty.
 */
export async function repack(
  { reader, keepers, inventory }: Survey,
  packs: PackUse[],
  { signal, onCopied }: { signal?: AbortSignal; onCopied?: (bytes: number) => void } = {},
): Promise<void> {
  const sources = new Set(packs.map(({ id }) => id));
  const moving = [];
  for (const copy of keepers) if (sources.has(copy.pack)) moving.push([copy]);

  const packer = new Packer(reader.repository, inventory.packSizes.values());
  try {
    for await (const batch of soundCopies(reader, moving, signal)) {
      await packer.add({
        header: encodeHeader(batch.map(({ copy }) => copy)),
        bytes: Buffer.concat(batch.map(({ blob }) => blob.bytes)),
      });
      onCopied?.(sum(batch, ({ copy }) => copy.length));
    }
    await packer.finish();
  } finally {
    await packer.settle();
  }
  await writeIndex(reader.repository, packer.stored);
}
