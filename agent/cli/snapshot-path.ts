import { posix } from 'node:path';
import { fromText, type BytePath } from '../../shared/filesystem/byte-path.js';

/** A path inside a snapshot, as typed. It starts at the snapshot's root, with or without the slash. */
export function snapshotPath(typed: string): BytePath {
  return fromText(posix.resolve('/', typed));
}
