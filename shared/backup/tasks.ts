import { hasCode, messageOf } from '../coded-error.js';
import type { BytePath } from '../filesystem/byte-path.js';
import { Patterns } from '../filesystem/patterns.js';
import { openBlob, type SealedBlob } from '../repository/blob.js';
import { BlobIndex, type SharedBlobIndex } from '../repository/blob-index.js';
import { Chunker } from '../repository/chunker.js';
import { Cipher } from '../repository/cipher.js';
import type { Id } from '../repository/layout.js';
import { joinTree, nodeFinder, SLICE_BYTES, sliceTree, type TreeSlice } from '../repository/tree.js';
import type { HandOver } from '../threads/protocol.js';
import { Scanner, type ScannedBatch, type ScanScope } from './scanner.js';
import { Sealer, type SealedBatch } from './sealer.js';
import { selectedNames, type Selection } from './selection.js';

export interface BackupSetup {
  key: Uint8Array;
  compresses: boolean;
  stored: SharedBlobIndex;
  selection: Selection;
}

export interface ScanResult extends ScannedBatch {
  sealed: SealedBatch;
}

export interface OpenedDirectory extends ScanResult {
  /** The names left for further batches, and what those need of the previous tree. */
  remaining: BytePath[];
  previous: TreeSlice[];
  previousIsDamaged: boolean;
  /** Where the first batch finished every entry, which it does for most directories: the tree, in `sealed`. */
  subtree?: Id;
}

export type BackupTasks = {
  /** Lists a directory, unless only its named entries are wanted, and scans the first batch. */
  openDirectory(input: {
    scope: ScanScope;
    listed: boolean;
    previous?: SealedBlob;
    storeTreesAnew: boolean;
  }): OpenedDirectory | { unlistable: string; vanished: boolean };
  scanBatch(input: { scope: ScanScope; names: BytePath[]; previous: TreeSlice[] }): ScanResult;
  sealChunks(chunks: Uint8Array[]): { ids: Id[]; sealed: SealedBatch };
  sealTree(input: { tree: Uint8Array; evenIfStored: boolean }): { id: Id; sealed: SealedBatch };
};

/** The work that a backup gives to worker threads. */
export function createTasks(setup: BackupSetup, handOver: HandOver): BackupTasks {
  const cipher = new Cipher(setup.key);
  const stored = new BlobIndex(setup.stored);
  const sealer = new Sealer(cipher, stored, setup.compresses);
  const scanner = new Scanner(sealer, new Chunker(setup.key), stored, new Patterns(setup.selection.exclude));

  function takeSealed(): SealedBatch {
    const sealed = sealer.takeBatch();
    handOver(sealed.bytes);
    return sealed;
  }

  function scanBatch({ scope, names, previous }: Parameters<BackupTasks['scanBatch']>[0]): ScanResult {
    return { ...scanner.scan(scope, names, lenientFinder(previous)), sealed: takeSealed() };
  }

  function namesIn(scope: ScanScope, listed: boolean): BytePath[] {
    const names = listed ? selectedNames(scope.fd, setup.selection) : [];
    return scope.named.size === 0 ? names : [...new Set([...names, ...scope.named])].sort();
  }

  function openPrevious(blob: SealedBlob | undefined): TreeSlice[] | undefined {
    try {
      return blob ? sliceTree(openBlob(cipher, blob, allocateTree)) : [];
    } catch {
      return undefined;
    }
  }

  return {
    openDirectory({ scope, listed, previous: previousBlob, storeTreesAnew }) {
      let names: BytePath[];
      try {
        names = namesIn(scope, listed);
      } catch (error) {
        return {
          unlistable: messageOf(error).replace(/^\w+: |, scandir .*/g, ''),
          vanished: hasCode(error, 'ENOENT'),
        };
      }
      const previous = openPrevious(previousBlob);
      const { pieces, consumed, tally } = scanner.scan(scope, names, lenientFinder(previous ?? []));
      const remaining = names.slice(consumed);
      const isWhole = remaining.length === 0 && pieces.every((piece) => typeof piece === 'string');
      const subtree = isWhole
        ? sealer.add('tree', joinTree(pieces.map((piece) => Buffer.from(piece))), storeTreesAnew || !previous)
        : undefined;
      return {
        pieces: isWhole ? [] : pieces,
        consumed,
        tally,
        sealed: takeSealed(),
        remaining,
        previous: remaining.length > 0 ? (previous ?? []) : [],
        previousIsDamaged: !previous,
        subtree,
      };
    },
    scanBatch,
    sealChunks: (chunks) => ({ ids: chunks.map((chunk) => sealer.add('data', chunk)), sealed: takeSealed() }),
    sealTree: ({ tree, evenIfStored }) => ({
      id: sealer.add('tree', tree, evenIfStored),
      sealed: takeSealed(),
    }),
  };
}

/** A large tree serves many batches on many threads, so it is shared instead of copied to each. */
function allocateTree(length: number): Buffer {
  return length > SLICE_BYTES ? Buffer.from(new SharedArrayBuffer(length)) : Buffer.allocUnsafeSlow(length);
}

/** The previous tree only saves reading, so one that does not parse is treated as empty. */
function lenientFinder(previous: TreeSlice[]): ReturnType<typeof nodeFinder> {
  let find: ReturnType<typeof nodeFinder> | undefined;
  return (name) => {
    try {
      return (find ??= nodeFinder(previous))(name);
    } catch {
      find = () => undefined;
      return undefined;
    }
  };
}
