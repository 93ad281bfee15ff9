import { readSync } from 'node:fs';
import { childPath, type BytePath } from '../filesystem/byte-path.js';
import type { Stat } from '../filesystem/entry.js';
import type { Patterns } from '../filesystem/patterns.js';
import * as system from '../filesystem/system.js';
import type { BlobIndex } from '../repository/blob-index.js';
import type { Chunker } from '../repository/chunker.js';
import { isUntouched, type TreeNode } from '../repository/node.js';
import { encodeNode } from '../repository/node-json.js';
import { MIB } from '../sizes.js';
import { describeSpecial, newNode, reuseFile } from './describe.js';
import { settlingTime } from './settling.js';
import type { Sealer } from './sealer.js';
import { countFailure, countNode, emptyTally, fromSource, type Tally } from './tally.js';

/** Larger files are spread over all threads instead. */
const MAX_WHOLE_FILE_BYTES = 8 * MIB;
/** A batch ends after this much reading or this many entries, which bounds memory and shares out the work. */
const BATCH_BYTES = 4 * MIB;
export const BATCH_ENTRIES = 1000;

export interface ScanScope {
  fd: number;
  path: BytePath;
  /** Entries on the way to a source path. They are left to the main thread, whatever they are. */
  named: ReadonlySet<BytePath>;
}

/** An entry that one thread cannot finish by itself: a directory, or a large or restless file. */
export interface DeferredEntry {
  kind: 'dir' | 'file' | 'named';
  name: BytePath;
  previous: TreeNode | undefined;
}

export interface ScannedBatch {
  /** In name order. A string is a run of finished nodes. */
  pieces: (string | DeferredEntry)[];
  /** How many of the names this batch dealt with. */
  consumed: number;
  tally: Tally;
}

/** The hot path of a backup: goes through a directory's entries on a worker thread, with blocking calls. */
export class Scanner {
  private readonly fileSpace = Buffer.allocUnsafeSlow(MAX_WHOLE_FILE_BYTES + 1);

  constructor(
    private readonly sealer: Sealer,
    private readonly chunker: Chunker,
    private readonly stored: BlobIndex,
    private readonly excludes: Patterns,
  ) {}

  scan(
    scope: ScanScope,
    names: BytePath[],
    findPrevious: (name: BytePath) => TreeNode | undefined,
  ): ScannedBatch {
    const batch: ScannedBatch = { pieces: [], consumed: 0, tally: emptyTally() };
    const { pieces, tally } = batch;
    const limit = Math.min(names.length, BATCH_ENTRIES);
    while (batch.consumed < limit && tally.bytesTransferred < BATCH_BYTES) {
      const name = names[batch.consumed++]!;
      const path = childPath(scope.path, name);
      const previous = findPrevious(name);
      try {
        const found = scope.named.has(name) ? 'named' : this.scanEntry(scope, name, path, previous, tally);
        if (found === undefined) continue;
        const last = pieces.at(-1);
        if (typeof found === 'string') pieces.push({ kind: found, name, previous });
        else if (typeof last === 'string') pieces[pieces.length - 1] = `${last},${encodeNode(found)}`;
        else pieces.push(encodeNode(found));
      } catch (error) {
        countFailure(tally, path, error);
      }
    }
    return batch;
  }

  private scanEntry(
    { fd }: ScanScope,
    name: BytePath,
    path: BytePath,
    previous: TreeNode | undefined,
    tally: Tally,
  ): TreeNode | DeferredEntry['kind'] | undefined {
    if (this.excludes.matches(path)) return undefined;
    const stat = fromSource(() => system.statEntry(fd, name));
    if (!stat) return undefined;
    if (stat.type === 'dir') return 'dir';

    const unread =
      stat.type === 'file'
        ? reuseFile(stat, previous, this.stored)
        : fromSource(() => describeSpecial(fd, name));
    const node = unread ?? this.readWholeFile(fd, name, stat);
    if (!node) return 'file';
    countNode(tally, path, node, node !== unread);
    return node;
  }

  /** Undefined for a file that is too large for this, or that does not hold still. */
  private readWholeFile(directory: number, name: BytePath, stat: Stat): TreeNode | undefined {
    if (stat.size > MAX_WHOLE_FILE_BYTES || settlingTime(stat) > 0) return undefined;
    const attributes = fromSource(() =>
      system.withHandle(system.openForReading(directory, name), (fd) => {
        // Asking for one byte more shows the end of the file without a second call.
        const length = readSync(fd, this.fileSpace, 0, stat.size + 1, 0);
        const found = system.readAttributes(fd);
        return length === stat.size && isUntouched(stat, system.statHandle(fd)) ? found : undefined;
      }),
    );
    if (!attributes) return undefined;
    const chunks = this.chunker.cut(this.fileSpace.subarray(0, stat.size), true);
    return newNode(
      name,
      stat,
      attributes,
      chunks.map((chunk) => this.sealer.add('data', chunk)),
    );
  }
}
