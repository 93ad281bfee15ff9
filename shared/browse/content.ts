import { openBlob } from '../repository/blob.js';
import { fetchedBlob, type BlobReader, type FetchedBlobs } from '../repository/blob-reader.js';
import type { Id } from '../repository/layout.js';

/** About 8 MiB. */
const BLOBS_PER_FETCH = 8;

export function contentLength(reader: BlobReader, content: Id[]): number {
  return content.reduce((sum, id) => sum + reader.dataLength(id), 0);
}

/** A file's bytes in order, each piece verified. The next pieces are fetched while these are used. */
export async function* readContent(reader: BlobReader, content: Id[]): AsyncGenerator<Buffer> {
  const fetchFrom = (start: number): Promise<FetchedBlobs> => {
    const fetching = reader.fetchData(content.slice(start, start + BLOBS_PER_FETCH));
    // Its failure is met when it is awaited, or never, if the consumer stops first.
    fetching.catch(() => undefined);
    return fetching;
  };
  let next = fetchFrom(0);
  for (let start = 0; start < content.length; start += BLOBS_PER_FETCH) {
    const { blobs } = await next;
    next = fetchFrom(start + BLOBS_PER_FETCH);
    for (const id of content.slice(start, start + BLOBS_PER_FETCH)) {
      yield openBlob(reader.repository.cipher, fetchedBlob(blobs, id));
    }
  }
}
