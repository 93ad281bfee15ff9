import { contentLength, readContent } from '../../shared/browse/content.js';
import { tarballOf } from '../../shared/browse/tarball.js';
import { findEntry } from '../../shared/browse/walk.js';
import { BkpError, messageOf } from '../../shared/coded-error.js';
import { errors as engineErrors } from '../../shared/errors.js';
import { displayPath, type BytePath } from '../../shared/filesystem/byte-path.js';
import type { BlobReader } from '../../shared/repository/blob-reader.js';
import type { Id } from '../../shared/repository/layout.js';
import { MIB } from '../../shared/sizes.js';
import { errors } from '../errors.js';

const CHUNK_BYTES = MIB;

export interface Wanted {
  tree: Id;
  path: BytePath;
}

/** A download on its thread. It reads on only when it is asked for the next chunk. */
export interface Transfer {
  /** A file's length. Undefined for a folder, which comes as a tar stream. */
  bytes: number | undefined;
  chunks: AsyncGenerator<Uint8Array, undefined>;
}

export async function openTransfer(reader: BlobReader, { tree: root, path }: Wanted): Promise<Transfer> {
  const { node, tree } = await findEntry(reader, root, path);
  if (tree !== undefined)
    return { bytes: undefined, chunks: inChunks(path, tarballOf(reader, path, tree, node)) };
  if (node?.type !== 'file') {
    throw errors.invalid_request(`${displayPath(path)} is a ${node!.type}, which has no content to download`);
  }
  return {
    bytes: await contentLength(reader, node.content),
    chunks: inChunks(path, readContent(reader, node.content)),
  };
}

/** A message between threads for each tar header would cost more than the header. */
async function* inChunks(path: BytePath, pieces: AsyncIterable<Buffer>): Transfer['chunks'] {
  let gathered: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const piece of pieces) {
      gathered.push(piece);
      bytes += piece.length;
      if (bytes < CHUNK_BYTES) continue;
      yield Buffer.concat(gathered);
      [gathered, bytes] = [[], 0];
    }
  } catch (error) {
    throw error instanceof BkpError
      ? error
      : engineErrors.entry_unreadable(displayPath(path), messageOf(error));
  }
  if (bytes > 0) yield Buffer.concat(gathered);
}
