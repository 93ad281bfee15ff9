import { errors } from '../errors.js';
import { writeIndex } from '../repository/index-files.js';
import { keyOf, type Id } from '../repository/layout.js';
import { sum } from './plan.js';
import type { Survey } from './survey.js';

/** Each backup adds an index file, and each is a read for every later one. */
const SPARE_FILES_TOLERATED = 8;
const HEADER_BYTES_PER_FILE = 25_000 * 41;

/**
 * Makes sure that some index files list exactly the packs that `stay`, each once, and gives the files
 * that are now superseded. Those in `leaving` already are, and are not given again.
 */
export async function reindex(
  { reader, inventory }: Survey,
  stay: ReadonlySet<Id>,
  leaving: ReadonlySet<string> = new Set(),
): Promise<Id[]> {
  const current = [...inventory.indexFiles].filter(([id]) => !leaving.has(keyOf('index', id)));
  const packs = [...inventory.indexed, ...inventory.unindexed].filter(({ id }) => stay.has(id));
  if (packs.length !== stay.size) throw errors.prune_stopped('A pack that is needed cannot be read whole.');
  const listed = current.flatMap(([, ids]) => ids);
  const isExact =
    listed.length === packs.length &&
    new Set(listed).size === packs.length &&
    listed.every((id) => stay.has(id));
  const filesNeeded = sum(packs, ({ header }) => header.length) / HEADER_BYTES_PER_FILE;
  if (isExact && current.length <= filesNeeded + SPARE_FILES_TOLERATED) return [];

  await writeIndex(reader.repository, packs);
  return current.map(([id]) => id);
}
