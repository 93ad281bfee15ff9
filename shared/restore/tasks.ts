import { ftruncateSync } from 'node:fs';
import { hasCode, messageOf } from '../coded-error.js';
import type { BytePath } from '../filesystem/byte-path.js';
import * as system from '../filesystem/system.js';
import { openBlob, reusableBuffer } from '../repository/blob.js';
import { fetchedBlob, type FetchedBlobs } from '../repository/blob-reader.js';
import { Cipher } from '../repository/cipher.js';
import type { Id } from '../repository/layout.js';
import { haveSameMetadata } from '../repository/node.js';
import { MIB } from '../sizes.js';
import { holdsExtent, lengthOf, writeAll, writeSparsely, type Extent } from './file-content.js';
import { applyMetadata, IS_ROOT } from './metadata.js';
import {
  discard,
  overLeftover,
  partialName,
  place,
  publish,
  withPartial,
  type Placement,
} from './placement.js';

export interface PlannedEntry extends Placement {
  extents: Extent[];
  /** For one that replaces another: the file system to flush before, so that a power cut leaves either whole. */
  flushFirst?: number;
}

/** What is in the target under an entry's name. */
export type Finding = 'absent' | 'same' | 'same content' | 'differs';

export interface Outcome {
  warnings?: string[];
  error?: string;
  diskFull?: boolean;
}

type Blobs = FetchedBlobs['blobs'];

export type RestoreTasks = {
  inspect(entries: PlannedEntry[]): Finding[];
  writeEntries(input: { entries: PlannedEntry[]; blobs: Blobs }): Outcome[];
  /** The extents that a file left by an interrupted restore still lacks. */
  findGaps(input: { fd: number; extents: Extent[] }): Extent[];
  writeExtents(input: { fd: number; extents: Extent[]; blobs: Blobs; intoHole: boolean }): Outcome;
  /** Makes all that was written to a file system durable. */
  flush(fd: number): Outcome;
};

export function failure(error: unknown): Outcome {
  return { error: messageOf(error), diskFull: hasCode(error, 'ENOSPC', 'EDQUOT') };
}

export function flushFailure(error: unknown): Outcome {
  return { ...failure(error), error: `Its disk did not take all that was written: ${messageOf(error)}.` };
}

function flush(fd: number): Outcome {
  try {
    system.syncFileSystem(fd);
    return {};
  } catch (error) {
    return flushFailure(error);
  }
}

/** The work that a restore gives to worker threads. */
export function createTasks({ key, rootTree }: { key: Uint8Array; rootTree: Id }): RestoreTasks {
  const cipher = new Cipher(key);
  const space = reusableBuffer(8 * MIB);

  /** Returns whether the last byte was written, and so whether the file has its full length. */
  function write(fd: number, extents: Extent[], blobs: Blobs, intoHole: boolean): boolean {
    let last: Buffer | undefined;
    for (const { id, offset, length } of extents) {
      last = openBlob(cipher, fetchedBlob(blobs, id), space);
      if (last.length !== length) throw new Error('Its data has another length than the index states.');
      (intoHole ? writeSparsely : writeAll)(fd, last, offset);
    }
    return last?.at(-1) !== 0;
  }

  function make({ directory, node, extents }: PlannedEntry, partial: BytePath, blobs: Blobs): string[] {
    if (node.type === 'file') {
      return system.withHandle(system.createFile(directory, partial), (fd) => {
        if (!write(fd, extents, blobs, true)) ftruncateSync(fd, lengthOf(extents));
        return applyMetadata(fd, node);
      });
    }
    if (node.linkTarget !== undefined) system.makeSymlink(directory, partial, node.linkTarget);
    else system.makeSpecial(directory, partial, node.type, node.device);
    return system.withHandle(system.openHandle(directory, partial), (fd) => {
      // In a folder that others can write to, it could by now be a link to a file outside the target.
      const made = system.statHandle(fd);
      if (made.type !== node.type || made.links !== 1)
        throw new Error('Something else replaced it while it was restored.');
      return applyMetadata(fd, node);
    });
  }

  function inspect({ directory, node, extents }: PlannedEntry): Finding {
    const stat = system.statEntry(directory, node.name);
    if (!stat) return 'absent';
    if (stat.type !== node.type || stat.device !== node.device) return 'differs';
    if (stat.type === 'file' && stat.size !== lengthOf(extents)) return 'differs';
    if (stat.type === 'symlink' && system.readLink(directory, node.name) !== node.linkTarget)
      return 'differs';
    const open = stat.type === 'file' ? system.openForReading : system.openHandle;
    return system.withHandle(open(directory, node.name), (fd) => {
      if (!extents.every((extent) => holdsExtent(fd, extent, space))) return 'differs';
      const owner = IS_ROOT ? stat : node;
      const found = { ...stat, uid: owner.uid, gid: owner.gid, attributes: system.readAttributes(fd) };
      return haveSameMetadata(found, node) ? 'same' : 'same content';
    });
  }

  function outcomeOf(work: () => string[]): Outcome {
    try {
      return { warnings: work() };
    } catch (error) {
      return failure(error);
    }
  }

  /** Each handle hears of a lost write only once, so a batch opens its own, before it writes. */
  function writeEntries({ entries, blobs }: { entries: PlannedEntry[]; blobs: Blobs }): Outcome[] {
    const handles = new Map<number, number>();
    try {
      for (const { flushFirst, directory } of entries) {
        if (flushFirst === undefined || handles.has(flushFirst)) continue;
        try {
          handles.set(flushFirst, system.openForReading(directory, '.' as BytePath));
        } catch {
          // We may not read this directory. The shared handle flushes as well.
        }
      }
      return writeBatch(entries, blobs, (fileSystem) => flush(handles.get(fileSystem) ?? fileSystem));
    } finally {
      for (const fd of handles.values()) system.closeHandle(fd);
    }
  }

  /** Those that replace something wait under their partial names, for one flush in place of an fsync each. */
  function writeBatch(entries: PlannedEntry[], blobs: Blobs, flushOf: typeof flush): Outcome[] {
    const made = entries.map((entry) => {
      const makeAs = (partial: BytePath): string[] => make(entry, partial, blobs);
      return outcomeOf(() =>
        entry.flushFirst === undefined
          ? place(rootTree, entry, makeAs)
          : withPartial(rootTree, entry, (partial) => overLeftover(entry.directory, partial, makeAs)),
      );
    });
    const flushes = new Map<number, Outcome>();
    return entries.map((entry, position) => {
      const { flushFirst } = entry;
      const { error, warnings = [] } = made[position]!;
      if (flushFirst === undefined || error !== undefined) return made[position]!;
      const flushed = flushes.get(flushFirst) ?? flushOf(flushFirst);
      flushes.set(flushFirst, flushed);
      if (flushed.error !== undefined) {
        discard(entry.directory, partialName(rootTree, entry.node.name));
        return flushed;
      }
      return outcomeOf(() => {
        withPartial(rootTree, entry, (partial) => publish(entry, partial));
        return warnings;
      });
    });
  }

  return {
    inspect: (entries) =>
      entries.map((entry) => {
        try {
          return inspect(entry);
        } catch {
          // What cannot be read is not known to be the same.
          return 'differs';
        }
      }),
    writeEntries,
    findGaps: ({ fd, extents }) => extents.filter((extent) => !holdsExtent(fd, extent, space)),
    writeExtents: ({ fd, extents, blobs, intoHole }) =>
      outcomeOf(() => {
        write(fd, extents, blobs, intoHole);
        return [];
      }),
    flush,
  };
}
