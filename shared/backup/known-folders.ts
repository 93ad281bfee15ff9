import pLimit from 'p-limit';
import { parentPath, type BytePath } from '../filesystem/byte-path.js';
import { identityOf } from '../filesystem/entry.js';
import type { BlobIndex } from '../repository/blob-index.js';
import { confirmDamage } from '../repository/damage.js';
import { idOf, keyOf, type Id } from '../repository/layout.js';
import { HeaderCursor, type Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import type { SourceDirectory } from './source-directory.js';
import type { Survey, SurveyedFolder } from './survey.js';

/** What a backup leaves for the next: a line of this as JSON, then each folder's digest and tree. */
interface MemoHead {
  root: Id;
  /** Between them, these held every blob that the trees need. */
  packs: Id[];
  treePacks: Id[];
}

const DIGEST_BYTES = 32;
const RECORD_BYTES = 64;
const TREE_PACK_READS = 4;

/**
 * The folders whose trees need not be made again: their survey is the same as when the parent
 * snapshot was made, and storage still holds every pack that it held then.
 */
export class KnownFolders {
  private readonly memoName: Id;

  constructor(
    private readonly repository: Repository,
    private readonly index: BlobIndex,
    private readonly survey: Survey,
    paths: string[],
  ) {
    this.memoName = idOf(Buffer.from(JSON.stringify(paths)));
  }

  async recall(parentTree: Id): Promise<void> {
    const memo = await this.repository.memos?.read('folders', this.memoName);
    if (!memo) return;
    const records = memo.indexOf('\n') + 1;
    const { root, packs, treePacks } = JSON.parse(memo.toString('utf8', 0, records)) as MemoHead;
    const sound = new Set(this.index.packIds);
    if (root !== parentTree || !packs.every((pack) => sound.has(pack))) return;
    if (!(await this.areIntact(treePacks))) return;

    const byDigest = new Map<string, SurveyedFolder>();
    for (const folder of this.survey.values()) byDigest.set(folder.digest, folder);
    for (let at = records; at < memo.length; at += RECORD_BYTES) {
      const folder = byDigest.get(memo.toString('latin1', at, at + DIGEST_BYTES));
      if (folder) folder.tree = memo.toString('hex', at + DIGEST_BYTES, at + RECORD_BYTES);
    }
  }

  /**
   * The survey of a directory that the backup has just opened, if it describes what will be saved.
   * It has a `tree` if the directory is unchanged.
   */
  enter({ path, node, listed, plan }: SourceDirectory): SurveyedFolder | undefined {
    const folder = this.survey.get(path);
    // Named paths inside it are saved whatever the rules say, and the survey knows only the rules.
    const isPlain = listed && !plan?.children.size && !plan?.entries;
    if (folder && isPlain && folder.identity === identityOf(node)) return folder;
    if (folder || (listed && this.survey.has(parentPath(path)))) this.distrust(path);
    return undefined;
  }

  /** A share that stumbles can hide entries from the walk alone, and that tree must not stand for the survey. */
  leave(path: BytePath, folder: SurveyedFolder | undefined, tree: Id, leaves: number): void {
    if (!folder) return;
    folder.tree = tree;
    if (leaves !== folder.leaves) this.distrust(path);
  }

  /** Has the next backup look again at this path, and so at each folder above it. */
  distrust(path: BytePath): void {
    for (let below; path !== below; [below, path] = [path, parentPath(path)]) {
      const folder = this.survey.get(path);
      // Above a folder without a digest, none has one.
      if (folder?.digest === '') return;
      if (folder) folder.digest = '';
    }
  }

  /** Takes the packs that this backup added, once they are stored. */
  async remember(root: Id, added: Pack[]): Promise<void> {
    const { memos } = this.repository;
    if (!memos) return;
    // As in `leave`, for folders that the walk never met.
    for (const [path, { tree }] of this.survey) if (tree === undefined) this.distrust(path);
    const records = Buffer.allocUnsafeSlow(this.survey.size * RECORD_BYTES);
    const treePacks = new Set(added.filter(holdsTrees).map(({ id }) => id));
    let filled = 0;
    for (const { digest, tree } of this.survey.values()) {
      if (digest === '' || tree === undefined) continue;
      filled += records.write(digest, filled, 'latin1');
      filled += records.write(tree, filled, 'hex');
      for (const { pack } of this.index.locate('tree', tree)) treePacks.add(pack);
    }
    const packs = [...this.index.packIds, ...added.map(({ id }) => id)];
    const head: MemoHead = { root, packs, treePacks: [...treePacks] };
    await memos.write('folders', this.memoName, [
      Buffer.from(`${JSON.stringify(head)}\n`),
      records.subarray(0, filled),
    ]);
  }

  /** A backup that reads its parent's trees finds those that are damaged, and replaces them. So must we. */
  private async areIntact(packs: Id[]): Promise<boolean> {
    const { cache, storage } = this.repository;
    const verdicts = await pLimit(TREE_PACK_READS).map(packs, async (id) => {
      try {
        return idOf(await (cache?.read('data', id) ?? storage.read(keyOf('data', id)))) === id;
      } catch (error) {
        await confirmDamage(this.repository, error);
        return false;
      }
    });
    return !verdicts.includes(false);
  }
}

function holdsTrees({ header }: Pack): boolean {
  const first = new HeaderCursor(header);
  return first.next() && first.type === 'tree';
}
