import { errors } from '../errors.js';
import { openBlob } from '../repository/blob.js';
import { fetchedBlob, type BlobReader, type FetchedBlobs } from '../repository/blob-reader.js';
import { shortId, type Id } from '../repository/layout.js';
import { MIB } from '../sizes.js';

const BYTES_PER_FETCH = 8 * MIB;
const BLOBS_PER_FETCH = 64;

export function contentLength(reader: BlobReader, content: Id[]): number {
  return content.reduce((sum, id) => sum + reader.dataLength(id), 0);
}

/** A file's bytes in order, each piece verified. The next pieces are fetched while these are used. */
export async function* readContent(reader: BlobReader, content: Id[]): AsyncGenerator<Buffer> {
  const fetchFrom = (start: number): { ids: Id[]; fetching: Promise<FetchedBlobs> } => {
    const ids: Id[] = [];
    let bytes = 0;
    for (const id of content.slice(start, start + BLOBS_PER_FETCH)) {
      ids.push(id);
      bytes += reader.inventory.index.locate('data', id)[0]?.length ?? 0;
      if (bytes >= BYTES_PER_FETCH) break;
    }
    const fetching = reader.fetchData(ids);
    // Its failure is met when it is awaited, or never, if the consumer stops first.
    fetching.catch(() => undefined);
    return { ids, fetching };
  };
  let next = fetchFrom(0);
  for (let start = 0; start < content.length;) {
    const { ids, fetching } = next;
    const { blobs } = await fetching;
    next = fetchFrom((start += ids.length));
    for (const id of ids) {
      const piece = openBlob(reader.repository.cipher, fetchedBlob(blobs, id));
      // A tar header or a Content-Length has already promised that length.
      if (piece.length !== reader.dataLength(id))
        throw errors.data_damaged(`Blob ${shortId(id)}`, 'its length is not the one in the index');
      yield piece;
    }
  }
}
