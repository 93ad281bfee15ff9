import { cacheDir } from '../../shared/cache-dir.js';
import { BkpError } from '../../shared/coded-error.js';
import type { CommitRequest, CommitResponse, ReadAccess } from '../../shared/generated/bkp/v1/repository.js';
import type { Limits } from '../../shared/network/rate.js';
import { openRepository, type Repository } from '../../shared/repository/repository.js';
import { retry, type RetryOptions } from '../../shared/retry.js';
import { distant } from '../../shared/storage/distant.js';
import { isFragileSize } from '../../shared/storage/fragile-size.js';
import { SignedUrlClient } from '../../shared/storage/signed-client.js';
import { Wire } from '../../shared/storage/wire.js';
import type { Identity } from '../state/identity.js';
import { RepositoryGateway } from './gateway.js';
import { RemoteStorage } from './remote-storage.js';

export interface ManagedRepository {
  repository: Repository;
  commit(request: Omit<CommitRequest, 'lease'>): Promise<CommitResponse>;
  close(): void;
}

/** Opens a repository through the coordinator. Every request rides out an outage as long as `patience`. */
export async function openManagedRepository(
  identity: Identity,
  access: ReadAccess,
  options: RetryOptions & { onProgress?: () => void; limits?: Limits },
): Promise<ManagedRepository> {
  const { signal, onProgress = () => undefined } = options;
  const gateway = new RepositoryGateway(identity, access, signal);
  // Bytes that move are progress: on a slow link, one request can outlast a lease.
  const wire = new Wire(options.limits, onProgress);
  const urls = new SignedUrlClient(identity.ca_pem, signal, wire);
  const close = (): void => {
    gateway.close();
    urls.close();
  };
  try {
    const remote = new RemoteStorage(identity.coordinator, gateway, urls, onProgress);
    const storage = { ...distant(remote, wire, options), shunsSize: isFragileSize };
    const password = await retry(() => gateway.password(), options);
    // A repository that is only lent leaves nothing on the borrower.
    const own = access.deviceId === identity.device_id;
    const repository = await openRepository(storage, password, { cacheDir: own ? cacheDir() : undefined });
    const commit: ManagedRepository['commit'] = (request) =>
      // A commit can take longer than the patience, which so counts from when it was cut short.
      gateway.commit(request).catch((error: unknown) => {
        if (!(error instanceof BkpError) || error.permanent) throw error;
        return retry(() => gateway.commit(request), options);
      });
    return { repository, commit, close };
  } catch (error) {
    close();
    throw error;
  }
}
