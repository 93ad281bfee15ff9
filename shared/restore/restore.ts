import { mkdirSync } from 'node:fs';
import { findEntry, walkTree, type WalkedEntry, type WalkOptions } from '../browse/walk.js';
import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { childPath, fromText, ROOT } from '../filesystem/byte-path.js';
import { isNegated, Patterns } from '../filesystem/patterns.js';
import * as system from '../filesystem/system.js';
import { BlobReader } from '../repository/blob-reader.js';
import type { Repository } from '../repository/repository.js';
import type { Snapshot } from '../repository/snapshots.js';
import { WorkerPool } from '../threads/pool.js';
import { EntryWriter } from './entry-writer.js';
import { RestoreRun, type RestoreOptions, type RestoreProgress } from './run.js';
import { TargetDirectory } from './target-directory.js';
import { failure, type createTasks } from './tasks.js';

export type { RestoreOptions, RestoreProgress };

export interface RestoreResult extends RestoreProgress {
  complete: boolean;
  /** Each entry that was not restored, and why. */
  errors: string[];
  warnings: string[];
}

/** A directory on the way to the current entry. It is made only once something needs it. */
interface Level {
  entry: WalkedEntry;
  target?: TargetDirectory | 'failed';
}

/** Threads take a moment to start, so a caller may start them while it opens the repository. It closes them. */
export function startRestoreThreads(): WorkerPool<typeof createTasks> {
  return new WorkerPool('restore');
}

/** Restores a snapshot under `target`, where `/a/b` lands at `target/a/b`. One bad entry does not stop the rest. */
export async function restore(
  repository: Repository,
  snapshot: Snapshot,
  options: RestoreOptions,
  started?: WorkerPool<typeof createTasks>,
): Promise<RestoreResult> {
  const { include = [] } = options;
  if (include.length > 0 && include.every(isNegated))
    throw errors.pattern_invalid(include[0]!, '"!" only takes back what an earlier one matched, such as "/"');
  const pool = started ?? startRestoreThreads();
  pool.setUp({ key: repository.key, rootTree: snapshot.tree });
  try {
    const run = new RestoreRun(pool, await BlobReader.open(repository), snapshot.tree, options);
    try {
      await fillTarget(run, options);
      for (const { path, fd } of run.fileSystems) run.record(path, await pool.run('flush', fd));
    } finally {
      run.fileSystems.close();
    }
    const warnings = run.warnings.lines();
    if (!snapshot.complete)
      warnings.unshift('This snapshot is incomplete: some files could not be read when it was made.');
    return { ...run.progress, complete: run.failures.count === 0, errors: run.failures.lines(), warnings };
  } finally {
    if (!started) await pool.close();
  }
}

async function fillTarget(run: RestoreRun, options: RestoreOptions): Promise<void> {
  const root = new TargetDirectory(run, openTarget(options.target), ROOT, false);
  const writer = new EntryWriter(run, root);
  try {
    await restoreTree(run, root, writer, options);
    await writer.finish();
  } finally {
    await writer.abandon();
    root.release();
  }
}

function openTarget(target: string): number {
  try {
    mkdirSync(target, { recursive: true });
    return system.openDirectoryPath(fromText(target));
  } catch (error) {
    throw errors.target_unusable(target, messageOf(error));
  }
}

async function* entriesOf(
  { reader, rootTree }: RestoreRun,
  only: RestoreOptions['only'],
  options: WalkOptions,
): AsyncGenerator<WalkedEntry, void> {
  const found = only && (await findEntry(reader, rootTree, fromText(only.path)));
  if (!only || !found?.node) return yield* walkTree(reader, rootTree, options);
  const name = fromText(only.name);
  const top = { path: childPath(ROOT, name), node: { ...found.node, name }, depth: 0 };
  yield top;
  if (found.tree === undefined || !options.enter?.(top)) return;
  for await (const entry of walkTree(reader, found.tree, { ...options, from: top.path }))
    yield { ...entry, depth: entry.depth + 1 };
}

async function restoreTree(
  run: RestoreRun,
  root: TargetDirectory,
  writer: EntryWriter,
  { include = [], only }: RestoreOptions,
): Promise<void> {
  const wanted = include.length > 0 ? new Patterns(include, { literalToo: true }) : undefined;
  const unmatched = new Set(include.filter((text) => !isNegated(text)));
  const levels: Level[] = [];

  /** The innermost directory, made with all above it if need be. Undefined if one of them could not be. */
  function currentDirectory(): TargetDirectory | undefined {
    const made = levels.findLastIndex((level) => level.target !== undefined);
    let directory = levels[made]?.target ?? root;
    for (const level of levels.slice(made + 1)) {
      try {
        if (directory !== 'failed') directory = directory.enter(level.entry.node, level.entry.path);
      } catch (error) {
        run.record(level.entry.path, failure(error));
        directory = 'failed';
      }
      level.target = directory;
    }
    return directory === 'failed' ? undefined : directory;
  }

  function leaveTo(depth: number): void {
    for (const { target } of levels.splice(depth).reverse()) if (target !== 'failed') target?.release();
  }

  const entries = entriesOf(run, only, {
    enter: ({ path }) => levels.at(-1)?.target !== 'failed' && (wanted?.mayMatchBelow(path) ?? true),
    onDamage: (path, error) => run.record(path, failure(error)),
    readAhead: !wanted,
  });
  try {
    for await (const entry of entries) {
      run.throwIfCanceled();
      leaveTo(entry.depth);
      if (entry.node.type === 'dir') levels.push({ entry });
      if (wanted && !wanted.matches(entry.path)) continue;
      if (wanted && unmatched.size > 0)
        for (const text of wanted.matching(entry.path)) unmatched.delete(text);
      const directory = currentDirectory();
      if (directory && entry.node.type !== 'dir') await writer.add(directory, entry.path, entry.node);
    }
  } finally {
    leaveTo(0);
  }
  if (unmatched.size === 0) return;
  // What the other patterns matched is still wanted.
  await writer.finish();
  if (run.failures.count === 0) throw errors.nothing_included([...unmatched]);
}
