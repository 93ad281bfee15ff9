import { hash } from 'node:crypto';
import { posix } from 'node:path';
import type { ServiceError } from '@grpc/grpc-js';
import { HOUR, MINUTE } from '../../shared/clock.js';
import type { Lease } from '../../shared/generated/bkp/v1/job.js';
import {
  RepositoryServiceClient,
  type CommitRequest,
  type CommitResponse,
  type ListResponse,
  type ReadAccess,
  type SignedUrl,
} from '../../shared/generated/bkp/v1/repository.js';
import type { StoredObject } from '../../shared/storage/storage.js';
import { call, explainStatus, present, type CallSettings } from '../link/calls.js';
import { dial } from '../link/channel.js';
import type { Identity } from '../state/identity.js';

const LIST_TIME = 15 * MINUTE;
const COMMIT_TIME = 12 * HOUR;

/** The coordinator's calls about one repository. Each makes one attempt. */
export class RepositoryGateway {
  private readonly client: RepositoryServiceClient;
  private readonly settings: CallSettings;
  private ignoresMd5 = false;

  constructor(
    identity: Identity,
    private readonly access: ReadAccess,
    signal?: AbortSignal,
  ) {
    this.client = dial(RepositoryServiceClient, identity);
    this.settings = { address: identity.coordinator, signal };
  }

  get lease(): Lease | undefined {
    return this.access.lease;
  }

  async password(): Promise<string> {
    const { client, access } = this;
    const opened = await call(client.open.bind(client), { access }, this.settings);
    this.ignoresMd5 = opened.ignoresMd5;
    return opened.password;
  }

  async *list(folder: string): AsyncGenerator<StoredObject> {
    const { address, signal } = this.settings;
    signal?.throwIfAborted();
    const stream = this.client.list({ access: this.access, folder }, { deadline: Date.now() + LIST_TIME });
    const cancel = (): void => stream.cancel();
    signal?.addEventListener('abort', cancel);
    try {
      for await (const { objects } of stream as AsyncIterable<ListResponse>) yield* objects;
    } catch (error) {
      signal?.throwIfAborted();
      throw explainStatus(address, error as ServiceError);
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  async signRead(key: string): Promise<SignedUrl> {
    const { client, access } = this;
    const { urls } = await call(client.signReads.bind(client), { access, keys: [key] }, this.settings);
    return present(urls[0], 'URL');
  }

  async signPack(key: string, pack: Uint8Array): Promise<SignedUrl> {
    const { client, lease } = this;
    const content = {
      size: pack.length,
      // A pack's name is its hash, and storage refuses bytes that do not match it.
      sha256: Buffer.from(posix.basename(key), 'hex'),
      md5: this.ignoresMd5 ? Buffer.alloc(0) : hash('md5', pack, 'buffer'),
    };
    const { url } = await call(client.signPack.bind(client), { lease, key, ...content }, this.settings);
    return present(url, 'URL');
  }

  commit(request: Omit<CommitRequest, 'lease'>): Promise<CommitResponse> {
    const { client, lease } = this;
    return call(
      client.commit.bind(client),
      { ...request, lease },
      { ...this.settings, timeout: COMMIT_TIME },
    );
  }

  close(): void {
    this.client.close();
  }
}
