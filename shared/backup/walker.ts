import { errors } from '../errors.js';
import { childPath, displayPath, type BytePath } from '../filesystem/byte-path.js';
import * as system from '../filesystem/system.js';
import type { SealedBlob } from '../repository/blob.js';
import { confirmDamage } from '../repository/damage.js';
import type { Id } from '../repository/layout.js';
import type { TreeNode } from '../repository/node.js';
import { encodeNode } from '../repository/node-json.js';
import { joinTree, slicesCovering, type TreeSlice } from '../repository/tree.js';
import { free, movable } from '../threads/memory.js';
import { mapInGroup } from '../threads/task-group.js';
import { describeHandle, describeSpecial, reuseFile } from './describe.js';
import { FileSaver } from './file-saver.js';
import type { NamedEntry } from './plan.js';
import type { BackupRun } from './run.js';
import { BATCH_ENTRIES, type DeferredEntry, type ScanScope } from './scanner.js';
import { plainSlots, type Slots } from './slots.js';
import {
  openChild,
  openRoot,
  type EntryRules,
  type SourceDirectory as Directory,
} from './source-directory.js';
import type { StreamedEntry } from './sources.js';
import type { SurveyedFolder } from './survey.js';
import { countFailure, countNode, emptyTally, fromSource, UnreadableEntry } from './tally.js';
import type { OpenedDirectory, ScanResult } from './tasks.js';

export interface WalkRules extends EntryRules {
  /** Called for a source folder that has no files at any depth. */
  onEmptySource?: (path: BytePath) => Promise<void>;
}

/** Finished nodes, and how many entries other than directories they hold at any depth. */
interface Saved<Nodes> {
  nodes: Nodes;
  leaves: number;
}

type Piece = string | DeferredEntry;
type FirstBatch = Saved<Piece[]> & Pick<OpenedDirectory, 'remaining' | 'previous' | 'consumed' | 'subtree'>;

interface SavedTree {
  subtree: Id;
  leaves: number;
}

interface Described {
  node: TreeNode;
  wasRead?: boolean;
  /** Below it, for a directory. */
  leaves?: number;
}

/** Enough batches in flight to cover the time that each spends outside its thread. */
const SLOTS_PER_THREAD = 4;
const MIN_BATCH_ENTRIES = 32;
const NOTHING: Saved<string> = { nodes: '', leaves: 0 };

/** Walks the sources from the root down, and stores each directory's tree on the way back up. */
export class Walker {
  private readonly width: number;
  /** A slot covers a batch and the large files in it, but never its subdirectories, which need slots too. */
  private readonly slots: Slots;
  private readonly files: FileSaver;

  constructor(
    private readonly run: BackupRun,
    private readonly rules: WalkRules,
  ) {
    this.width = run.pool.size * SLOTS_PER_THREAD;
    this.slots = plainSlots(this.width);
    this.files = new FileSaver(run);
  }

  async saveRoot(plan: NamedEntry, previous: Id | undefined): Promise<Id> {
    return (await this.saveDirectory(() => openRoot(plan), previous)).node.subtree!;
  }

  /** `open` is called only once there is a slot, which is what bounds the number of open directories. */
  private async saveDirectory(open: () => Directory, previous: Id | undefined): Promise<Described> {
    let opened: Directory | undefined;
    try {
      const start = await this.slots.use(async () => {
        const surveyed = this.run.known.enter((opened = open()));
        return { surveyed, first: surveyed?.tree ? undefined : await this.scanFirstBatch(opened, previous) };
      });
      const directory = opened!;
      const { surveyed, first } = start;
      const { subtree, leaves } = first ? await this.saveTree(directory, first) : this.reuseTree(surveyed!);
      this.run.known.leave(directory.path, surveyed, subtree, leaves);
      if (leaves === 0 && directory.plan?.isSource) await this.rules.onEmptySource?.(directory.path);
      return { node: { ...directory.node, subtree }, leaves };
    } catch (error) {
      if (!(error instanceof UnreadableEntry)) this.run.stop(error);
      throw error;
    } finally {
      if (opened) system.closeHandle(opened.fd);
    }
  }

  private reuseTree({ tree, files, bytes, leaves }: SurveyedFolder): SavedTree {
    this.run.record({ ...emptyTally(), files, bytesTotal: bytes });
    return { subtree: tree!, leaves };
  }

  private async saveTree(directory: Directory, first: FirstBatch): Promise<SavedTree> {
    if (first.subtree !== undefined) return { subtree: first.subtree, leaves: first.leaves };
    const saveFirst = async (): Promise<Saved<Buffer>[]> => [await this.saveSubdirectories(directory, first)];
    const saveRest = (): Promise<Saved<Buffer>[]> =>
      this.saveNames(directory, first.remaining, first.previous, first.consumed);
    const batches =
      first.remaining.length === 0
        ? await saveFirst()
        : (await mapInGroup([saveFirst, saveRest], 2, (save) => save())).flat();
    const slices = batches.map((batch) => batch.nodes);
    const tree = joinTree(slices);
    free(movable(slices));
    return {
      subtree: await this.run.storeTree(tree, directory.storeTreesAnew),
      leaves: batches.reduce((sum, batch) => sum + batch.leaves, 0),
    };
  }

  private async scanFirstBatch(directory: Directory, previousId: Id | undefined): Promise<FirstBatch> {
    this.run.signal.throwIfAborted();
    const previous = previousId === undefined ? undefined : await this.fetchPrevious(previousId);
    directory.storeTreesAnew ||= previousId !== undefined && !previous;
    const { listed, storeTreesAnew } = directory;
    const input = { scope: this.scopeOf(directory), listed, previous, storeTreesAnew };
    const result = await this.run.pool.run('openDirectory', input, previous ? [previous.bytes] : []);
    if ('unlistable' in result) throw new UnreadableEntry(result.unlistable, result.vanished);
    directory.storeTreesAnew ||= result.previousIsDamaged;
    const { nodes, leaves } = await this.finishScan(directory, result);
    const { remaining, consumed, subtree } = result;
    return { nodes, leaves, remaining, previous: result.previous, consumed, subtree };
  }

  /** Shares out the rest of a directory, in batches about as long as the one that just filled up. */
  private async saveNames(
    directory: Directory,
    names: BytePath[],
    previous: TreeSlice[],
    fitted: number,
  ): Promise<Saved<Buffer>[]> {
    const size = Math.min(Math.max(fitted, MIN_BATCH_ENTRIES), BATCH_ENTRIES);
    const starts = Array.from({ length: Math.ceil(names.length / size) }, (_, batch) => batch * size);
    const saved = await mapInGroup(starts, this.width, async (start) => {
      const batch = names.slice(start, start + size);
      const input = {
        scope: this.scopeOf(directory),
        names: batch,
        previous: slicesCovering(previous, batch),
      };
      const [scanned, consumed] = await this.slots.use(async () => {
        this.run.signal.throwIfAborted();
        const result = await this.run.pool.run('scanBatch', input);
        return [await this.finishScan(directory, result), result.consumed] as const;
      });
      const head = await this.saveSubdirectories(directory, scanned);
      return [head, ...(await this.saveNames(directory, batch.slice(consumed), input.previous, consumed))];
    });
    return saved.flat();
  }

  /** The part of a batch that holds its slot, so that scanning cannot run far ahead of storage. */
  private async finishScan(
    directory: Directory,
    { pieces, tally, sealed }: ScanResult,
  ): Promise<Saved<Piece[]>> {
    await this.run.packer.add(sealed);
    this.run.record(tally);
    return this.saveDeferred(
      directory,
      { nodes: pieces, leaves: tally.leaves },
      (entry) => entry.kind === 'file',
    );
  }

  private async saveSubdirectories(directory: Directory, batch: Saved<Piece[]>): Promise<Saved<Buffer>> {
    const { nodes, leaves } = await this.saveDeferred(directory, batch, () => true);
    return { nodes: Buffer.from((nodes as string[]).filter((piece) => piece !== '').join(',')), leaves };
  }

  private async saveDeferred(
    directory: Directory,
    batch: Saved<Piece[]>,
    due: (entry: DeferredEntry) => boolean,
  ): Promise<Saved<Piece[]>> {
    const isDue = (piece: Piece): boolean => typeof piece !== 'string' && due(piece);
    let { leaves } = batch;
    const nodes = [...batch.nodes];
    const deferred = [...nodes.keys()].filter((at) => isDue(nodes[at]!));
    if (deferred.length === 0) return batch;
    await mapInGroup(deferred, this.width, async (at) => {
      const saved = await this.saveEntry(directory, nodes[at] as DeferredEntry);
      leaves += saved.leaves;
      nodes[at] = saved.nodes;
    });
    return { nodes, leaves };
  }

  private async saveEntry(parent: Directory, entry: DeferredEntry): Promise<Saved<string>> {
    const path = childPath(parent.path, entry.name);
    const plan = parent.plan?.children.get(entry.name);
    const tally = emptyTally();
    try {
      const { node, wasRead = false, leaves = 0 } = await this.describeEntry(parent, entry, path, plan);
      countNode(tally, path, node, wasRead);
      // Whoever names a disk or `<(pg_dump)` expects its data.
      if (plan?.isSource && node.type !== 'file' && node.type !== 'dir')
        tally.warnings.push([
          path,
          'it is a pipe, socket or device, so no data was read from it; --stdin does that',
        ]);
      return { nodes: encodeNode(node), leaves: leaves + tally.leaves };
    } catch (error) {
      // A backup that lacks a whole folder it was given is no backup of it, nor a baseline for the next.
      if (plan && error instanceof UnreadableEntry && (error.vanished || !plan.isFile)) {
        throw errors.source_unreadable(displayPath(path), error.message);
      }
      countFailure(tally, path, error);
      return NOTHING;
    } finally {
      this.run.record(tally);
    }
  }

  private async describeEntry(
    parent: Directory,
    { kind, name, previous }: DeferredEntry,
    path: BytePath,
    plan: NamedEntry | undefined,
  ): Promise<Described> {
    if (plan?.stream) return { node: await this.files.saveStream(name, plan.stream), wasRead: true };
    // A path that was asked for by name means what it leads to, even through symlinks.
    const follow = plan !== undefined;
    if (plan?.entries) return this.saveStreamedFolder(parent, name, plan.entries);
    const source = { directory: parent.fd, name, path, follow };
    if (kind === 'file') return { node: await this.files.saveFile(source), wasRead: true };

    const stat = fromSource(() =>
      system.withHandle(system.openHandle(parent.fd, name, follow), system.statHandle),
    );
    if (stat.type === 'dir') {
      const open = (): Directory => fromSource(() => openChild(parent, name, stat, this.rules));
      return this.saveDirectory(open, previous?.subtree);
    }
    if (stat.type !== 'file') return { node: fromSource(() => describeSpecial(parent.fd, name, follow)) };
    const unread = reuseFile(stat, previous, this.run.reader.inventory.index);
    return unread ? { node: unread } : { node: await this.files.saveFile(source), wasRead: true };
  }

  private async saveStreamedFolder(
    parent: Directory,
    name: BytePath,
    entries: AsyncIterable<StreamedEntry>,
  ): Promise<Described> {
    const path = childPath(parent.path, name);
    const node = fromSource(() =>
      system.withHandle(system.openDirectory(parent.fd, name, true), (fd) => describeHandle(name, fd)),
    );
    const { subtree, leaves } = await this.files.saveFolder(path, entries);
    if (leaves === 0) await this.rules.onEmptySource?.(path);
    return { node: { ...node, subtree }, leaves };
  }

  private scopeOf({ fd, path, plan }: Directory): ScanScope {
    return { fd, path, named: new Set(plan?.children.keys()) };
  }

  private async fetchPrevious(id: Id): Promise<SealedBlob | undefined> {
    try {
      return await this.run.reader.fetchTree(id);
    } catch (error) {
      await confirmDamage(this.run.reader.repository, error);
      return undefined;
    }
  }
}
