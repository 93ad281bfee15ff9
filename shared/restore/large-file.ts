import { fsync, ftruncateSync } from 'node:fs';
import { promisify } from 'node:util';
import type { BytePath } from '../filesystem/byte-path.js';
import * as system from '../filesystem/system.js';
import { zeroChunkId } from '../repository/chunker.js';
import { MIB } from '../sizes.js';
import { mapInGroup } from '../threads/task-group.js';
import { lengthOf, type Extent } from './file-content.js';
import { applyMetadata } from './metadata.js';
import { discard, overLeftover, partialName, publish } from './placement.js';
import type { RestoreRun } from './run.js';
import { failure, flushFailure, type Outcome, type PlannedEntry } from './tasks.js';

/** The most content that one task writes. Larger files are written in parts, by all threads. */
export const TASK_BYTES = 8 * MIB;

/** If the restore is cut off, the partial file stays, and the next one fetches only what it lacks. */
export async function restoreLargeFile(run: RestoreRun, entry: PlannedEntry): Promise<Outcome> {
  const { directory, node, extents } = entry;
  const partial = partialName(run.rootTree, node.name);
  const size = lengthOf(extents);
  const leftover = openLeftover(directory, partial, size);
  let fd: number;
  try {
    fd = leftover ?? overLeftover(directory, partial, () => system.createFile(directory, partial));
  } catch (error) {
    return failure(error);
  }

  let outcome = attempt(() => ftruncateSync(fd, size));
  let written = 0;
  try {
    await mapInGroup(splitIntoParts(extents), run.pool.size + 1, async (part) => {
      run.throwIfCanceled();
      if (outcome.error !== undefined) return;
      const result = await writePart(run, fd, part, leftover !== undefined);
      if (result.error !== undefined) outcome = result;
      const length = lengthOf(part) - part[0]!.offset;
      written += length;
      run.advance(0, length);
    });
    if (outcome.error === undefined) {
      const warnings = applyMetadata(fd, node);
      // It has had its full length from the start, so after a power cut nothing else would show its gaps.
      outcome = await promisify(fsync)(fd).then(() => ({ warnings }), flushFailure);
    }
  } finally {
    run.advance(0, -written);
    const closed = attempt(() => system.closeHandle(fd));
    if (closed.error !== undefined) outcome = closed;
  }
  if (outcome.error === undefined) outcome = { ...outcome, ...attempt(() => publish(entry, partial)) };
  if (outcome.error !== undefined && !outcome.diskFull) discard(directory, partial);
  return outcome;
}

async function writePart(run: RestoreRun, fd: number, part: Extent[], resuming: boolean): Promise<Outcome> {
  const extents = resuming
    ? await run.pool.run('findGaps', { fd, extents: part })
    : part.filter(({ id }) => id !== zeroChunkId());
  if (extents.length === 0) return {};
  const { blobs, buffers } = await run.reader.fetchData(extents.map(({ id }) => id));
  return run.pool.run('writeExtents', { fd, extents, blobs, intoHole: !resuming }, buffers);
}

/** Only a file that we made ourselves is safe to write into; anything else could lead outside the target. */
function openLeftover(directory: number, partial: BytePath, size: number): number | undefined {
  try {
    if (system.statEntry(directory, partial)?.type !== 'file') return undefined;
    const fd = system.openForUpdate(directory, partial);
    const stat = system.statHandle(fd);
    if (stat.links === 1 && stat.uid === process.geteuid?.() && stat.mode === 0o600 && stat.size === size)
      return fd;
    system.closeHandle(fd);
  } catch {
    // Then it is made afresh.
  }
  return undefined;
}

function splitIntoParts(extents: Extent[]): Extent[][] {
  const parts: Extent[][] = [];
  for (const extent of extents) {
    const part = parts.at(-1);
    if (part && extent.offset + extent.length - part[0]!.offset <= TASK_BYTES) part.push(extent);
    else parts.push([extent]);
  }
  return parts;
}

function attempt(call: () => void): Outcome {
  try {
    call();
    return {};
  } catch (error) {
    return failure(error);
  }
}
