import { posix } from 'node:path';
import { fromBytes, type BytePath } from '../filesystem/byte-path.js';

/** A path inside a snapshot, as given. It starts at the snapshot's root, with or without the slash. */
export function snapshotPath(given: string | Buffer): BytePath {
  return posix.resolve('/', fromBytes(Buffer.from(given))) as BytePath;
}
