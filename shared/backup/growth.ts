import { childPath, displayPath, ROOT, type BytePath } from '../filesystem/byte-path.js';
import type { BlobType } from '../repository/blob.js';
import { BlobIndex } from '../repository/blob-index.js';
import type { BlobReader } from '../repository/blob-reader.js';
import type { Id } from '../repository/layout.js';
import { headerEntryBytes } from '../repository/pack.js';
import { nodesIn } from '../repository/tree.js';

/** A folder is named if it accounts for a twentieth of a run, so there are never more than this. */
export const MAX_FOLDERS = 20;
export const MAX_PATH_CHARACTERS = 200;

export interface FolderGrowth {
  path: string;
  /** Added in it and below it, leaving out the folders that are named themselves. */
  bytes: number;
}

/** What a snapshot means for capacity. */
export interface Growth {
  /** What it would take up if it were the only snapshot. */
  versionBytes: number;
  /** The packs that it added. */
  packBytes: number;
  /** Largest first. */
  folders: FolderGrowth[];
}

/** Weighs blobs as stored, each of them once. */
export class BlobScale {
  bytes = 0;
  private readonly weighed = new BlobIndex();

  /** With `packs`, a blob that is also stored outside them weighs nothing. */
  constructor(
    private readonly stored: BlobIndex,
    private readonly packs?: Set<Id>,
  ) {}

  has(type: BlobType, id: Id): boolean {
    return this.weighed.has(type, id);
  }

  /** Gives what the blob added to the total. */
  add(type: BlobType, id: Id): number {
    if (this.weighed.has(type, id)) return 0;
    const [oldest] = this.stored.locate(type, id);
    if (!oldest || this.packs?.has(oldest.pack) === false) return 0;
    this.weighed.add('', oldest);
    const bytes = oldest.length + headerEntryBytes(oldest);
    this.bytes += bytes;
    return bytes;
  }
}

/**
 * The deepest folders that explain the packs which no index lists yet. It reads only new trees, each once,
 * so its cost follows the change and not the source. The tree must have passed its audit.
 */
export async function growingFolders(reader: BlobReader, root: Id): Promise<FolderGrowth[]> {
  const { index, unindexed } = reader.inventory;
  const scale = new BlobScale(index, new Set(unindexed.map(({ id }) => id)));
  const worthNaming = unindexed.reduce((sum, { size }) => sum + size, 0) / MAX_FOLDERS;
  const folders: FolderGrowth[] = [];

  /** Gives the bytes that are left for the folder above to explain. */
  async function visit(path: BytePath, tree: Id): Promise<number> {
    let bytes = scale.add('tree', tree);
    if (bytes === 0) return 0;
    for (const { name, subtree, content } of nodesIn(await reader.readTree(tree))) {
      if (subtree !== undefined) bytes += await visit(childPath(path, name), subtree);
      for (const id of content) bytes += scale.add('data', id);
    }
    if (bytes < worthNaming) return bytes;
    folders.push({ path: shortened(displayPath(path)), bytes });
    return 0;
  }

  await visit(ROOT, root);
  return folders.sort((a, b) => b.bytes - a.bytes).slice(0, MAX_FOLDERS);
}

function shortened(path: string): string {
  const characters = Array.from(path);
  if (characters.length <= MAX_PATH_CHARACTERS) return path;
  const half = MAX_PATH_CHARACTERS / 2;
  return [...characters.slice(0, half), '…', ...characters.slice(1 - half)].join('');
}
