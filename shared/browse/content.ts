import { openBlob } from '../repository/blob.js';
import { fetchedBlob, type BlobReader, type FetchedBlobs } from '../repository/blob-reader.js';
import type { Id } from '../repository/layout.js';
import { MIB } from '../sizes.js';

const BYTES_PER_FETCH = 4 * MIB;
const PARTS_PER_FETCH = 2000;
const FETCHES = 4;

/** Part of a stream: bytes that are at hand, or a blob to fetch. */
export type Part = Buffer | Id;

interface Fetch {
  parts: Part[];
  blobs: Promise<FetchedBlobs>;
}

/** Exactly what `readContent` gives, unless that fails. */
export async function contentLength(reader: BlobReader, content: Id[]): Promise<number> {
  return (await reader.dataLengths(content)).reduce((sum, length) => sum + length, 0);
}

/** For figures. It reads nothing. */
export function claimedContentLength(reader: BlobReader, content: Id[]): number {
  return content.reduce((sum, id) => sum + reader.claimedLength(id), 0);
}

/** A file's bytes in order, each piece verified. */
export function readContent(reader: BlobReader, content: Id[]): AsyncGenerator<Buffer> {
  return readParts(reader, [content]);
}

/** The bytes of many files' parts in order. Their blobs are fetched together, and while earlier ones are used. */
export async function* readParts(
  reader: BlobReader,
  files: Iterable<Part[]> | AsyncIterable<Part[]>,
): AsyncGenerator<Buffer> {
  const fetches: Fetch[] = [];
  let parts: Part[] = [];
  let bytes = 0;
  function startFetch(): void {
    const blobs = reader.fetchData(parts.filter((part) => typeof part === 'string'));
    // Its failure is met when it is awaited, or never, if the consumer stops first.
    blobs.catch(() => undefined);
    fetches.push({ parts, blobs });
    [parts, bytes] = [[], 0];
  }

  let failure: { error: unknown } | undefined;
  for await (const file of untilFailure(files, (error) => (failure = { error }))) {
    for (const part of file) {
      parts.push(part);
      bytes += typeof part === 'string' ? storedLength(reader, part) : part.length;
      if (bytes >= BYTES_PER_FETCH || parts.length >= PARTS_PER_FETCH) startFetch();
      if (fetches.length >= FETCHES) yield* bytesOf(reader, fetches.shift()!);
    }
  }
  startFetch();
  for (const fetch of fetches) yield* bytesOf(reader, fetch);
  // Only now, so that the reader gets all that comes before the damage.
  if (failure) throw failure.error;
}

async function* untilFailure<T>(
  items: Iterable<T> | AsyncIterable<T>,
  onFailure: (error: unknown) => void,
): AsyncGenerator<T> {
  try {
    yield* items;
  } catch (error) {
    onFailure(error);
  }
}

function storedLength(reader: BlobReader, id: Id): number {
  return reader.inventory.index.locate('data', id)[0]?.length ?? 0;
}

async function* bytesOf(reader: BlobReader, fetch: Fetch): AsyncGenerator<Buffer> {
  const { blobs } = await fetch.blobs;
  for (const part of fetch.parts)
    yield typeof part === 'string' ? openBlob(reader.repository.cipher, fetchedBlob(blobs, part)) : part;
}
