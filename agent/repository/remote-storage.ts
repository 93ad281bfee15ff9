import { LRUCache } from 'lru-cache';
import { SECOND } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import type { SignedUrl } from '../../shared/generated/bkp/v1/repository.js';
import type { SignedUrlClient } from '../../shared/storage/signed-client.js';
import type { ByteRange, CreateOptions, Storage, StoredObject } from '../../shared/storage/storage.js';
import { agentErrors } from '../errors.js';
import type { RepositoryGateway } from './gateway.js';

const URLS_KEPT = 1000;

/** A managed repository as its device sees it: all of it to read, and packs to add. */
export class RemoteStorage implements Storage {
  /** A pack is read in many ranges, and one URL serves them all. */
  private readonly readUrls = new LRUCache<string, SignedUrl>({
    max: URLS_KEPT,
    ignoreFetchAbort: true,
    fetchMethod: async (key, _stale, { options }) => {
      const url = await this.gateway.signRead(key);
      options.ttl = Math.max(1, (url.validSeconds * SECOND) / 2);
      return url;
    },
  });

  constructor(
    readonly location: string,
    private readonly gateway: RepositoryGateway,
    private readonly urls: SignedUrlClient,
    /** Called after each request that got something done. */
    private readonly onProgress: () => void,
  ) {}

  async *list(folder: string): AsyncGenerator<StoredObject> {
    yield* this.gateway.list(folder);
    this.onProgress();
  }

  async read(key: string, range?: ByteRange): Promise<Buffer> {
    const data = await againIfDenied(async (forceRefresh) =>
      this.urls.get(key, await this.readUrls.forceFetch(key, { forceRefresh }), range),
    ).catch((error: unknown) => {
      // A folder's URL leads to the coordinator that signed it, which may be gone.
      this.readUrls.delete(key);
      throw error;
    });
    this.onProgress();
    return data;
  }

  /** The lock is the coordinator's choice, and comes with the URL. */
  async create(key: string, data: Uint8Array, { signal }: CreateOptions = {}): Promise<void> {
    if (!key.startsWith('data/') || !this.gateway.lease) throw agentErrors.repository_read_only(key);
    try {
      await againIfDenied(async () =>
        this.urls.put(key, await this.gateway.signPack(key, data), data, signal),
      );
    } catch (error) {
      // A pack is named for its content, so the one that is there is this one.
      if (!hasCode(error, 'object_exists')) throw error;
    }
    this.onProgress();
  }

  extendLock(key: string): Promise<void> {
    return Promise.reject(agentErrors.repository_read_only(key));
  }

  remove(key: string): Promise<void> {
    return Promise.reject(agentErrors.repository_read_only(key));
  }
}

/** A URL may have expired while the device slept. Only the refusal of a fresh one is believed. */
async function againIfDenied<T>(request: (again: boolean) => Promise<T>): Promise<T> {
  try {
    return await request(false);
  } catch (error) {
    if (!hasCode(error, 'storage_denied')) throw error;
    return request(true);
  }
}
