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
import { Coordinators } from '../link/coordinators.js';
import type { Identity } from '../state/identity.js';

const LIST_TIME = 15 * MINUTE;
const COMMIT_TIME = 12 * HOUR;

/** The coordinator's calls about one repository. Each fails over to another coordinator, but waits out no outage. */
export class RepositoryGateway {
  private readonly coordinators: Coordinators;
  private ignoresMd5 = false;

  constructor(
    identity: Identity,
    private readonly access: ReadAccess,
    private readonly signal?: AbortSignal,
  ) {
    this.coordinators = new Coordinators(identity, signal);
  }

  get lease(): Lease | undefined {
    return this.access.lease;
  }

  async password(): Promise<string> {
    const { access } = this;
    const opened = await this.ask((client, settings) => call(client.open.bind(client), { access }, settings));
    this.ignoresMd5 = opened.ignoresMd5;
    return opened.password;
  }

  async *list(folder: string): AsyncGenerator<StoredObject> {
    yield* await this.ask(async (client, { address, signal }) => {
      signal?.throwIfAborted();
      const stream = client.list({ access: this.access, folder }, { deadline: Date.now() + LIST_TIME });
      const cancel = (): void => stream.cancel();
      signal?.addEventListener('abort', cancel);
      try {
        return ((await stream.toArray()) as ListResponse[]).flatMap(({ objects }) => objects);
      } catch (error) {
        signal?.throwIfAborted();
        throw explainStatus(address, error as ServiceError);
      } finally {
        signal?.removeEventListener('abort', cancel);
      }
    });
  }

  async signRead(key: string): Promise<SignedUrl> {
    const request = { access: this.access, keys: [key] };
    const { urls } = await this.ask((client, settings) =>
      call(client.signReads.bind(client), request, settings),
    );
    return present(urls[0], 'URL');
  }

  async signPack(key: string, pack: Uint8Array): Promise<SignedUrl> {
    const request = {
      lease: this.lease,
      key,
      size: pack.length,
      // A pack's name is its hash, and storage refuses bytes that do not match it.
      sha256: Buffer.from(posix.basename(key), 'hex'),
      md5: this.ignoresMd5 ? Buffer.alloc(0) : hash('md5', pack, 'buffer'),
    };
    const { url } = await this.ask((client, settings) =>
      call(client.signPack.bind(client), request, settings),
    );
    return present(url, 'URL');
  }

  commit(request: Omit<CommitRequest, 'lease'>): Promise<CommitResponse> {
    const { lease } = this;
    return this.ask((client, settings) =>
      call(client.commit.bind(client), { ...request, lease }, { ...settings, timeout: COMMIT_TIME }),
    );
  }

  close(): void {
    this.coordinators.close();
  }

  private ask<Answer>(
    request: (client: RepositoryServiceClient, settings: CallSettings) => Promise<Answer>,
  ): Promise<Answer> {
    return this.coordinators.use((connection) =>
      request(connection.client(RepositoryServiceClient), {
        address: connection.endpoint.address,
        signal: this.signal,
      }),
    );
  }
}
