import { Readable } from 'node:stream';
import { hasCode } from '../../shared/coded-error.js';
import { idOf } from '../../shared/repository/layout.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import type { MasterKey } from '../keys/master-key.js';
import { DOWNLOAD_STALL_LIMIT, MAX_BROWSING_REQUESTS, MAX_DOWNLOADS } from '../margins.js';
import { prefixOf, type Owner } from '../repositories/managed.js';
import { THREADS } from '../threads/sizes.js';
import { Places } from './places.js';
import type { Access } from './readers.js';
import type { AnswerOf, QueryName, QueryOf } from './service.js';
import { BrowsingThread, type Remote } from './thread.js';
import type { Wanted } from './transfer.js';

interface Visit {
  remote: Remote;
  access: Access;
  leave: () => void;
}

/** Reads snapshots away from the loop that schedules and answers. A device keeps to one thread, which keeps its index. */
export class BrowsingThreads {
  private readonly threads: BrowsingThread[];
  private readonly requests = new Places(MAX_BROWSING_REQUESTS, 'requests to browse');
  private readonly downloads = new Places(MAX_DOWNLOADS, 'downloads');
  private transfers = 0;

  constructor(
    private readonly context: Context,
    storageUrl: string,
    private readonly masterKey: MasterKey,
  ) {
    this.threads = Array.from({ length: THREADS.browsing }, () => new BrowsingThread(storageUrl));
  }

  async ask<Name extends QueryName>(owner: Owner, name: Name, query: QueryOf<Name>): Promise<AnswerOf<Name>> {
    const { remote, access, leave } = await this.visit(owner, this.requests);
    return (await remote.ask(access, name, query).catch(explain).finally(leave)) as AnswerOf<Name>;
  }

  /** `bytes` is undefined for a folder's tar stream. The stream ends with `signal`, and fails on damage. */
  async download(
    owner: Owner,
    wanted: Wanted,
    signal: AbortSignal,
  ): Promise<{ content: Readable; bytes?: number }> {
    const { remote, access, leave } = await this.visit(owner, this.downloads);
    const id = ++this.transfers;
    const close = (): void => {
      // If the thread has gone, so has the transfer.
      remote.closeTransfer(id).catch(() => undefined);
      leave();
    };
    try {
      const bytes = await remote.openTransfer(id, access, wanted);
      // Read ahead, so that what fails at once is answered as an error.
      const content = streamOf(await remote.nextChunk(id), () => remote.nextChunk(id));
      content.once('close', close);
      if (signal.aborted) content.destroy();
      else signal.addEventListener('abort', () => content.destroy());
      return { content, bytes };
    } catch (error) {
      close();
      return explain(error);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map((thread) => thread.stop()));
  }

  private async visit(owner: Owner, places: Places): Promise<Visit> {
    const record = await this.context.db.repositories.findOne(
      { _id: owner.device_id },
      { projection: { fence: 1 } },
    );
    const prefix = prefixOf(owner);
    const access = { prefix, password: this.masterKey.repositoryPassword(prefix), fence: record?.fence ?? 0 };
    const thread = this.threads[parseInt(idOf(Buffer.from(prefix)).slice(0, 4), 16) % this.threads.length]!;
    const free = places.take(owner.tenant_id);
    const leave = (): void => {
      free();
      thread.release();
    };
    return { remote: thread.acquire(), access, leave };
  }
}

function explain(error: unknown): never {
  throw hasCode(error, 'path_missing') ? errors.not_found('path in this snapshot') : error;
}

/** Asks for a chunk only when the one before has been taken. */
function streamOf(first: Uint8Array | null, next: () => Promise<Uint8Array | null>): Readable {
  let stall: NodeJS.Timeout | undefined;
  const offer = (chunk: Uint8Array | null): void => {
    if (stream.destroyed) return;
    stall = setTimeout(
      () => stream.destroy(errors.browsing_stopped('nothing was taken')),
      DOWNLOAD_STALL_LIMIT,
    );
    stream.push(chunk);
  };
  const stream = new Readable({
    read: () => {
      clearTimeout(stall);
      next().then(offer, (error: Error) => stream.destroy(error));
    },
  });
  stream.once('close', () => clearTimeout(stall));
  offer(first);
  return stream;
}
