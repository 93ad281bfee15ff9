import { fsyncSync } from 'node:fs';
import { posix } from 'node:path';
import { errors } from '../errors.js';
import type { BytePath } from '../filesystem/byte-path.js';
import { identityOf } from '../filesystem/entry.js';
import * as system from '../filesystem/system.js';
import { hardLinkKey, type TreeNode } from '../repository/node.js';
import { TaskGroup } from '../threads/task-group.js';
import { lengthOf, type Extent } from './file-content.js';
import { restoreLargeFile, TASK_BYTES } from './large-file.js';
import { restoredPart } from './metadata.js';
import { place } from './placement.js';
import type { RestoreRun } from './run.js';
import type { TargetDirectory } from './target-directory.js';
import { failure, type Finding, type Outcome, type PlannedEntry } from './tasks.js';

/** An entry on its way into the target. It holds its directory open until it is done. */
interface Pending {
  path: BytePath;
  target: TargetDirectory;
  plan: PlannedEntry;
  /** Tells the entry's next name what it can link to, if anything. The first call counts. */
  announce?: (original: BytePath | undefined) => void;
}

/** One name of a hard-linked entry. */
interface Name {
  path: BytePath;
  /** The first name, up to this one, that is in place. */
  original: Promise<BytePath | undefined>;
}

const BATCH_ENTRIES = 500;
/** Bounds the open handles, in trees of many small folders. */
const BATCH_DIRECTORIES = 32;
const TASKS_PER_THREAD = 3;
const LARGE_FILES = 2;

/** Writes everything but directories. Small entries go in batches, so their blobs are fetched together. */
export class EntryWriter {
  private readonly batches: TaskGroup;
  private readonly largeFiles = new TaskGroup(LARGE_FILES);
  private readonly links = new TaskGroup(BATCH_ENTRIES);
  private readonly latestNames = new Map<string, Name>();
  private readonly unfinished = new Set<Pending>();
  private batch: Pending[] = [];
  private batchBytes = 0;
  private readonly batchDirectories = new Set<TargetDirectory>();

  constructor(
    private readonly run: RestoreRun,
    private readonly root: TargetDirectory,
  ) {
    this.batches = new TaskGroup(run.pool.size * TASKS_PER_THREAD);
  }

  /** Resolves once the entry is queued. It waits while enough is under way. */
  async add(target: TargetDirectory, path: BytePath, node: TreeNode): Promise<void> {
    let extents: Extent[];
    try {
      extents = await this.extentsOf(node);
    } catch (error) {
      return void this.run.record(path, failure(error));
    }
    const pending: Pending = {
      path,
      target,
      plan: { directory: target.fd, node: restoredPart(node), extents, replace: false },
    };
    target.hold();
    this.unfinished.add(pending);

    const earlier = this.enlistName(pending, hardLinkKey(node));
    if (earlier) {
      // The first name may still be in the open batch, which must not wait behind this link.
      if (this.batch.some((each) => each.path === earlier.path)) await this.flush();
      return this.links.start(() => this.link(pending, earlier));
    }

    const size = lengthOf(extents);
    if (size > TASK_BYTES) return this.largeFiles.start(() => this.write([pending]));
    if (this.batchBytes + size > TASK_BYTES) await this.flush();
    this.batch.push(pending);
    this.batchBytes += size;
    this.batchDirectories.add(target);
    if (this.batch.length >= BATCH_ENTRIES || this.batchDirectories.size >= BATCH_DIRECTORIES)
      await this.flush();
  }

  async finish(): Promise<void> {
    await this.flush();
    // Links come first, since one that fails becomes a copy in another group.
    for (const group of [this.links, this.batches, this.largeFiles]) await group.finish();
  }

  /** After a failure: waits for the threads, and only then lets go of the directories that they use. */
  async abandon(): Promise<void> {
    for (const pending of this.unfinished) pending.announce?.(undefined);
    for (const group of [this.links, this.batches, this.largeFiles]) await group.settle();
    for (const pending of this.unfinished) this.done(pending, false);
  }

  /** Returns the name that came before this one, if the entry has several. */
  private enlistName(pending: Pending, key: string | undefined): Name | undefined {
    if (key === undefined) return undefined;
    const earlier = this.latestNames.get(key);
    const original: Name['original'] = new Promise((resolve) => (pending.announce = resolve));
    this.latestNames.set(key, { path: pending.path, original });
    return earlier;
  }

  private async flush(): Promise<void> {
    const { batch } = this;
    this.batch = [];
    this.batchBytes = 0;
    this.batchDirectories.clear();
    if (batch.length > 0) await this.batches.start(() => this.write(batch));
  }

  /** Takes one large file, or any number of small entries. */
  private async write(batch: Pending[]): Promise<void> {
    try {
      this.run.throwIfCanceled();
      const findings = await this.inspect(batch);
      const needed = batch.filter((pending, position) => this.isNeeded(pending, findings[position]!));
      const outcomes = await this.writeEntries(needed.map(({ plan }) => plan));
      needed.forEach((pending, position) =>
        this.done(pending, this.run.record(pending.path, outcomes[position]!)),
      );
    } finally {
      for (const pending of batch) pending.announce?.(undefined);
    }
  }

  private async writeEntries(entries: PlannedEntry[]): Promise<Outcome[]> {
    const [first] = entries;
    if (!first) return [];
    if (lengthOf(first.extents) > TASK_BYTES) return [await restoreLargeFile(this.run, first)];
    const ids = entries.flatMap(({ extents }) => extents.map(({ id }) => id));
    const { blobs, buffers } = await this.run.reader.fetchData(ids);
    return this.run.pool.run('writeEntries', { entries, blobs }, buffers);
  }

  private async inspect(batch: Pending[]): Promise<Finding[]> {
    if (batch.every(({ target }) => target.isNew)) return batch.map(() => 'absent');
    return this.run.pool.run(
      'inspect',
      batch.map(({ plan }) => plan),
    );
  }

  /** Finishes an entry that is there already, or that may not be replaced. */
  private isNeeded(pending: Pending, finding: Finding): boolean {
    pending.plan.replace = this.run.overwrite || finding === 'same content';
    if (finding !== 'absent') pending.plan.flushFirst = pending.target.fileSystem;
    if (finding === 'same') this.done(pending, true);
    else if (finding === 'differs' && !this.run.overwrite)
      this.done(pending, this.run.record(pending.path, failure(errors.target_differs())));
    else return true;
    return false;
  }

  private async link(pending: Pending, earlier: Name): Promise<void> {
    const original = await earlier.original;
    if (original !== undefined) {
      pending.announce?.(original);
      const [finding] = await this.inspect([pending]);
      // An equal file that is not yet a link to the first must still become one.
      if (!this.isNeeded(pending, finding === 'same' ? 'same content' : finding!)) return;
      try {
        this.makeLink(pending.plan, original);
        return this.done(pending, true);
      } catch {
        this.run.warn(pending.path, ['it could not be made a hard link, so it is a copy']);
      }
    }
    const group = lengthOf(pending.plan.extents) > TASK_BYTES ? this.largeFiles : this.batches;
    try {
      await group.start(() => this.write([pending]));
    } catch (error) {
      // It will never be written, and the next name waits to hear that.
      pending.announce?.(undefined);
      throw error;
    }
  }

  private makeLink(plan: PlannedEntry, firstPath: BytePath): void {
    const name = posix.basename(firstPath) as BytePath;
    system.withHandle(this.root.reopen(posix.dirname(firstPath) as BytePath), (from) => {
      const [first, existing] = [
        system.statEntry(from, name),
        system.statEntry(plan.directory, plan.node.name),
      ];
      if (first && existing && identityOf(first) === identityOf(existing)) return;
      if (existing && first?.type === 'file') system.withHandle(system.openForReading(from, name), fsyncSync);
      place(this.run.rootTree, plan, (partial) => system.makeHardLink(from, name, plan.directory, partial));
    });
  }

  private done(pending: Pending, placed: boolean): void {
    this.unfinished.delete(pending);
    if (placed && pending.plan.node.type === 'file') this.run.advance(1, lengthOf(pending.plan.extents));
    pending.announce?.(placed ? pending.path : undefined);
    pending.target.release();
  }

  private async extentsOf({ content }: TreeNode): Promise<Extent[]> {
    const lengths = await this.run.reader.dataLengths(content);
    let end = 0;
    return lengths.map((length, at) => ({ id: content[at]!, offset: (end += length) - length, length }));
  }
}
