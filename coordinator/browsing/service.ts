import pLimit from 'p-limit';
import type { BlobReader } from '../../shared/repository/blob-reader.js';
import type { Storage } from '../../shared/storage/storage.js';
import { compare, list, search } from './queries.js';
import { Readers, type Access } from './readers.js';
import { openTransfer, type Transfer, type Wanted } from './transfer.js';
import { versions } from './versions.js';

/** Each may hold an index and a huge folder in memory. */
const QUERIES_AT_ONCE = 4;

const QUERIES = { list, search, compare, versions };

export type QueryName = keyof typeof QUERIES;
export type QueryOf<Name extends QueryName> = Parameters<(typeof QUERIES)[Name]>[1];
export type AnswerOf<Name extends QueryName> = Awaited<ReturnType<(typeof QUERIES)[Name]>>;

/** What a browsing thread does. Every argument and result can cross between threads. */
export class BrowsingService {
  private readonly readers: Readers;
  private readonly inTurn = pLimit(QUERIES_AT_ONCE);
  private readonly transfers = new Map<number, Transfer & { access: Access }>();

  constructor(storage: Storage) {
    this.readers = new Readers(storage);
  }

  ping(): void {}

  ask(access: Access, name: QueryName, query: unknown): Promise<unknown> {
    const answer = QUERIES[name] as (reader: BlobReader, query: unknown) => Promise<AnswerOf<QueryName>>;
    return this.inTurn(async () => {
      const result = await this.readers.use(access, (reader) => answer(reader, query));
      if ('unreadable' in result && result.unreadable.length > 0) this.readers.forget(access);
      return result;
    });
  }

  /** Gives the length of a file, and undefined for a folder. */
  async openTransfer(id: number, access: Access, wanted: Wanted): Promise<number | undefined> {
    const transfer = await this.inTurn(() =>
      this.readers.use(access, (reader) => openTransfer(reader, wanted)),
    );
    this.transfers.set(id, { ...transfer, access });
    return transfer.bytes;
  }

  /** Null at the end. */
  async nextChunk(id: number): Promise<Uint8Array | null> {
    const { chunks, access } = this.transfers.get(id)!;
    try {
      return (await chunks.next()).value ?? null;
    } catch (error) {
      this.readers.forget(access);
      throw error;
    }
  }

  closeTransfer(id: number): void {
    this.transfers.delete(id);
  }
}
