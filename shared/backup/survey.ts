import { parentPath, type BytePath } from '../filesystem/byte-path.js';
import type { Id } from '../repository/layout.js';
import type { WorkerPool } from '../threads/pool.js';
import { digestOf, type createTasks, type SurveyedPart, type SurveyPart } from './survey-tasks.js';

/** A task gives back the parts that it did not get to, so sending it many would only copy them to and fro. */
const MAX_PARTS_PER_TASK = 64;

/** A directory, with all that lies below it. */
export interface SurveyedFolder extends Omit<SurveyedPart, 'path'> {
  /** Its tree, once that is known. */
  tree?: Id;
}

/** By path. A folder comes before those inside it. */
export type Survey = Map<BytePath, SurveyedFolder>;

/**
 * Looks at every entry below `roots` without reading any, and gives each directory a digest that
 * changes if anything below it does. It needs no repository, so it can run while that is opened.
 */
export async function survey(
  pool: WorkerPool<typeof createTasks>,
  roots: BytePath[],
  signal: AbortSignal,
  onProgress?: () => void,
): Promise<Survey> {
  const folders: Survey = new Map();
  /** For folders that have more than one part, or subfolders: the digests still to fold in. */
  const further = new Map<SurveyedFolder, string[]>();
  function absorb(into: SurveyedFolder, { digest, files, bytes, leaves }: SurveyedFolder): void {
    into.files += files;
    into.bytes += bytes;
    into.leaves += leaves;
    if (further.get(into)?.push(digest) === undefined) further.set(into, [digest]);
  }

  await inParallel(pool, roots, signal, (parts) => {
    for (const { path, identity, digest, files, bytes, leaves } of parts) {
      const found = { identity, digest, files, bytes, leaves, tree: undefined };
      const begun = folders.get(path);
      if (begun) absorb(begun, found);
      else folders.set(path, found);
    }
    onProgress?.();
  });

  const outermost = new Set(roots);
  for (const [path, folder] of [...folders].reverse()) {
    const digests = further.get(folder)?.concat(folder.digest);
    if (digests) folder.digest = digests.includes('') ? '' : digestOf(digests.sort().join(''));
    if (!outermost.has(path)) absorb(folders.get(parentPath(path))!, folder);
  }
  return folders;
}

async function inParallel(
  pool: WorkerPool<typeof createTasks>,
  roots: BytePath[],
  signal: AbortSignal,
  onSurveyed: (parts: SurveyedPart[]) => void,
): Promise<void> {
  const waiting: SurveyPart[] = roots.map((path) => ({ path }));
  const running = new Set<Promise<unknown>>();
  const width = 2 * pool.size;
  while (waiting.length + running.size > 0) {
    signal.throwIfAborted();
    while (waiting.length > 0 && running.size < width) {
      const share = Math.min(Math.ceil(waiting.length / width), MAX_PARTS_PER_TASK);
      const task: Promise<unknown> = pool.run('survey', waiting.splice(-share)).then((result) => {
        onSurveyed(result.surveyed);
        for (const part of result.remaining) waiting.push(part);
        running.delete(task);
      });
      running.add(task);
    }
    await Promise.race(running);
  }
}
