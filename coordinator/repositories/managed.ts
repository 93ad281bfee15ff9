import { hasCode } from '../../shared/coded-error.js';
import { CONFIG_KEY } from '../../shared/repository/layout.js';
import { initRepository } from '../../shared/repository/repository.js';
import type { Checksums } from '../../shared/storage/checksums.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage, StoredObject } from '../../shared/storage/storage.js';
import { hiding, locking } from '../../shared/storage/views.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import type { MasterKey } from '../keys/master-key.js';
import { lockDateOf, termsOf } from '../maintenance/terms.js';
import type { FleetStorage, SignedRequest } from '../storage/open.js';

/** Whose repository. Agents, jobs and snapshots all have this shape. */
export interface Owner {
  tenant_id: string;
  device_id: string;
}

export function prefixOf({ tenant_id, device_id }: Owner): string {
  return `${tenant_id}/${device_id}/`;
}

/** The devices' repositories. Callers have already decided who may do what, and checked every key. */
export class ManagedRepositories {
  constructor(
    private readonly context: Context,
    private readonly fleet: FleetStorage,
    private readonly masterKey: MasterKey,
  ) {}

  /** What stock restic needs to open it. */
  credentials(owner: Owner): { repository: string; password: string } {
    const prefix = prefixOf(owner);
    return {
      repository: this.fleet.resticLocation(prefix),
      password: this.masterKey.repositoryPassword(prefix),
    };
  }

  /** Creates the repository on first use, but never in the place of one that has gone. */
  async ensure(owner: Owner): Promise<void> {
    const storage = this.storageOf(owner);
    try {
      await storage.read(CONFIG_KEY);
      return;
    } catch (error) {
      if (!hasCode(error, 'object_missing')) throw error;
    }
    if (await this.context.db.snapshots.findOne({ device_id: owner.device_id })) {
      throw errors.repository_vanished();
    }
    // Its first lock date is kept for good.
    await this.fleet.confirmClock();
    const locked = locking(storage, await lockDateOf(this.context, owner));
    await initRepository(locked, this.credentials(owner).password, { managed: true }).catch(
      (error: unknown) => {
        if (!hasCode(error, 'repository_exists')) throw error;
      },
    );
  }

  storageOf(owner: Owner): Storage {
    return withPrefix(this.fleet.storage, prefixOf(owner));
  }

  /** A backup is not shown what is condemned or damaged, so it stores that data anew. */
  async *list(owner: Owner, folder: string, reader: 'backup' | 'other'): AsyncIterable<StoredObject> {
    const storage = this.storageOf(owner);
    yield* (
      reader === 'backup' ? hiding(storage, (await termsOf(this.context, owner)).offLimits) : storage
    ).list(folder);
  }

  signGet(owner: Owner, key: string): Promise<SignedRequest> {
    return this.fleet.signGet(prefixOf(owner) + key);
  }

  async signPut(owner: Owner, key: string, content: Checksums): Promise<SignedRequest> {
    return this.fleet.signPut(prefixOf(owner) + key, content, await lockDateOf(this.context, owner));
  }
}
