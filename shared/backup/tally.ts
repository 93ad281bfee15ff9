import { hasCode, messageOf } from '../coded-error.js';
import { isText, type BytePath } from '../filesystem/byte-path.js';
import type { TreeNode } from '../repository/node.js';

/** What one piece of a backup saw. It is plain data, so that it can come from a worker thread. */
export interface Tally {
  files: number;
  bytesTotal: number;
  bytesTransferred: number;
  /** Entries of any kind but directories. */
  leaves: number;
  unreadable: [BytePath, string][];
  warnings: [BytePath, string][];
}

export function emptyTally(): Tally {
  return { files: 0, bytesTotal: 0, bytesTransferred: 0, leaves: 0, unreadable: [], warnings: [] };
}

export function countNode(tally: Tally, path: BytePath, node: TreeNode, wasRead: boolean): void {
  if (node.type !== 'dir') tally.leaves++;
  if (node.type === 'file') {
    tally.files++;
    tally.bytesTotal += node.size;
    if (wasRead) tally.bytesTransferred += node.size;
  }
  if (node.attributes.some(({ name }) => !isText(name))) {
    tally.warnings.push([
      path,
      'an extended attribute’s name is not UTF-8, which the format cannot hold exactly',
    ]);
  }
}

/** Tells a fault of one source entry, which the backup survives, from a fault of the backup itself. */
export class UnreadableEntry extends Error {
  constructor(
    cause: unknown,
    readonly vanished: boolean = hasCode(cause, 'ENOENT'),
  ) {
    super(messageOf(cause));
  }
}

/** Runs calls on the source, marking whatever they throw as the entry's fault. */
export function fromSource<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UnreadableEntry(error);
  }
}

/** Notes an entry's fault, unless the entry has simply gone. Any other error is thrown on. */
export function countFailure(tally: Tally, path: BytePath, error: unknown): void {
  if (!(error instanceof UnreadableEntry)) throw error;
  if (!error.vanished) tally.unreadable.push([path, error.message]);
}
