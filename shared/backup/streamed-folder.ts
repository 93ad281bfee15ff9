import { errors } from '../errors.js';
import {
  childPath,
  displayPath,
  fromBytes,
  isEntryName,
  namesIn,
  type BytePath,
} from '../filesystem/byte-path.js';
import { MIN_CHUNK_BYTES } from '../repository/chunker.js';
import { MAX_DEPTH, type Id } from '../repository/layout.js';
import type { TreeNode } from '../repository/node.js';
import { encodeNode } from '../repository/node-json.js';
import { joinTree } from '../repository/tree.js';
import { MIB } from '../sizes.js';
import { mapInGroup, TaskGroup } from '../threads/task-group.js';
import type { ContentSaver } from './content-saver.js';
import { newNode } from './describe.js';
import type { BackupRun } from './run.js';
import type { StreamedEntry } from './sources.js';
import { consume, madeUpStat, streamReader } from './streams.js';
import { countNode, emptyTally } from './tally.js';

/** An entry, or a directory that so far is only implied by the paths of others. */
interface Branch {
  node?: TreeNode;
  children?: Map<BytePath, Branch>;
}

const BATCH_BYTES = 4 * MIB;

/** Saves a stream of entries as a tree. Their nodes stay in memory until the stream ends; their data does not. */
export class StreamedFolderSaver {
  private readonly root: Branch = {};
  private readonly sealing: TaskGroup;
  /** Files of one chunk, which go to a thread together. */
  private batch: { node: TreeNode; bytes: Buffer }[] = [];
  private batchBytes = 0;
  private leaves = 0;

  constructor(
    private readonly run: BackupRun,
    private readonly content: ContentSaver,
    private readonly path: BytePath,
  ) {
    this.sealing = new TaskGroup(run.pool.size + 1);
  }

  async save(entries: AsyncIterable<StreamedEntry>): Promise<{ subtree: Id; leaves: number }> {
    try {
      await consume(entries, this.run.signal, async (next) => {
        for (let entry = await next(); entry; entry = await next()) await this.add(entry);
      });
      await this.flush();
      await this.sealing.finish();
      return { subtree: await this.storeTrees(), leaves: this.leaves };
    } finally {
      await this.sealing.settle();
    }
  }

  private async add(entry: StreamedEntry): Promise<void> {
    const relative = fromBytes(Buffer.from(entry.path));
    const names = namesIn(relative).filter((name) => name !== '.');
    // The folder's own metadata comes from the disk.
    if (names.length === 0 && entry.type === 'dir') return;
    const branch = this.claim(relative, names, entry);
    const node = (branch.node = newNode(names.at(-1)!, madeUpStat(entry.type, 0, entry), []));
    if (entry.type === 'symlink') node.linkTarget = fromBytes(Buffer.from(entry.linkTarget ?? ''));
    if (entry.type === 'file' && entry.data) await this.addContent(node, entry.data);

    const tally = emptyTally();
    countNode(tally, childPath(this.path, relative), node, true);
    this.leaves += tally.leaves;
    this.run.record(tally);
  }

  private claim(relative: BytePath, names: BytePath[], { type }: StreamedEntry): Branch {
    const refuse = (cause: string): Error => errors.streamed_entry_invalid(displayPath(relative), cause);
    if (names.length === 0 || names.length > MAX_DEPTH / 2 || !names.every(isEntryName))
      throw refuse('it is not a path inside the folder');
    let branch = this.root;
    for (const name of names) {
      if (branch.node && branch.node.type !== 'dir')
        throw refuse('it lies below something that is not a folder');
      const children = (branch.children ??= new Map<BytePath, Branch>());
      branch = children.get(name) ?? {};
      children.set(name, branch);
    }
    if (branch.node || (branch.children && type !== 'dir')) throw refuse('its name was given twice');
    return branch;
  }

  private addContent(node: TreeNode, data: AsyncIterable<Uint8Array>): Promise<void> {
    return consume(data, this.run.signal, async (next) => {
      const pieces: Buffer[] = [];
      while (node.size < MIN_CHUNK_BYTES) {
        const piece = await next();
        if (!piece) return this.addSmall(node, Buffer.concat(pieces));
        // A copy, since the producer may reuse its buffer.
        pieces.push(Buffer.from(piece));
        node.size += piece.length;
      }
      Object.assign(
        node,
        await this.content.whenFree((save) => save(streamReader(next, Buffer.concat(pieces)))),
      );
    });
  }

  private async addSmall(node: TreeNode, bytes: Buffer): Promise<void> {
    if (bytes.length > 0) this.batch.push({ node, bytes });
    this.batchBytes += bytes.length;
    if (this.batchBytes >= BATCH_BYTES) await this.flush();
  }

  private flush(): Promise<void> {
    const { batch } = this;
    this.batch = [];
    this.batchBytes = 0;
    return this.sealing.start(async () => {
      const chunks = batch.map(({ bytes }) => bytes);
      const { ids, sealed } = await this.run.pool.run('sealChunks', chunks, chunks);
      batch.forEach(({ node }, position) => (node.content = [ids[position]!]));
      await this.run.packer.add(sealed);
    });
  }

  /** Level by level from the deepest, since a tree holds the ids of those below it. */
  private async storeTrees(): Promise<Id> {
    const levels = [[this.root]];
    for (const level of levels) {
      const below = level.flatMap((branch) => [...(branch.children?.values() ?? [])]);
      if (below.length > 0) levels.push(below.filter(({ node }) => !node || node.type === 'dir'));
    }
    const trees = new Map<Branch, Id>();
    const nodeOf = ([name, branch]: [BytePath, Branch]): TreeNode => ({
      ...(branch.node ?? newNode(name, madeUpStat('dir', 0, { mode: 0o700, mtime: new Date(0) }), [])),
      subtree: trees.get(branch),
    });
    for (const level of levels.reverse()) {
      await mapInGroup(level, 2 * this.run.pool.size, async (branch) => {
        const children = [...(branch.children ?? [])].sort(([a], [b]) => (a < b ? -1 : 1));
        trees.set(
          branch,
          await this.run.storeTree(joinTree(children.map((child) => Buffer.from(encodeNode(nodeOf(child)))))),
        );
      });
    }
    return trees.get(this.root)!;
  }
}
