import { BkpError, hasCode, messageOf } from '../../shared/coded-error.js';
import { CONFIG_KEY } from '../../shared/repository/layout.js';
import type { ByteRange, Storage } from '../../shared/storage/storage.js';
import { altered } from '../../shared/storage/views.js';

/**
 * Counts what a turn reads, and keeps a passing failure from looking like damage. An object that storage
 * will not give stops the turn. Only if that happens in two turns running, while storage gives others,
 * does the engine get to see the failure, and take it for a bad sector.
 */
export class WatchedStorage {
  readonly storage: Storage;
  readonly refused = new Set<string>();
  bytesRead = 0;

  constructor(
    private readonly inner: Storage,
    private readonly refusedBefore: ReadonlySet<string>,
  ) {
    this.storage = altered(inner, { read: (key, range) => this.read(key, range) });
  }

  private async read(key: string, range?: ByteRange): Promise<Buffer> {
    try {
      const bytes = await this.inner.read(key, range);
      this.bytesRead += bytes.length;
      return bytes;
    } catch (error) {
      if (!hasCode(error, 'storage_unavailable', 'storage_denied')) throw error;
      if (await this.inner.read(CONFIG_KEY).catch(() => undefined)) {
        this.refused.add(key);
        if (this.refusedBefore.has(key)) throw error;
      }
      throw new BkpError('storage_out_of_reach', messageOf(error), false);
    }
  }
}
