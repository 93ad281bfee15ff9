import { hostname, uptime } from 'node:os';
import { MINUTE, SECOND } from '../clock.js';
import { hasCode } from '../coded-error.js';
import { errors } from '../errors.js';
import { printable } from '../filesystem/byte-path.js';
import { bootId } from '../filesystem/system.js';
import { readDocument, sealDocument, storeDocument } from './documents.js';
import { keyOf, listFiles, type Id } from './layout.js';
import type { Repository } from './repository.js';

// restic's own intervals, since the two tools read each other's locks.
const REFRESH_EVERY = 5 * MINUTE;
const STALE_AFTER = 30 * MINUTE;

interface StoredLock {
  time: string;
  exclusive: boolean;
  hostname: string;
  pid: number;
  /** Our own field, which restic passes over. After a power cut, `pid` may be another program's. */
  bkp_boot?: string;
}

/** A lock in restic's form. Backups and restores share the repository; whatever deletes needs it alone. */
export class RepositoryLock {
  /** Whether no other live process held a lock when this one was taken. */
  alone = true;
  private lapsed = false;
  private renewal: Promise<void> = Promise.resolve();
  private readonly timer = setInterval(() => void this.renew().catch(() => undefined), REFRESH_EVERY).unref();

  private constructor(
    private readonly repository: Repository,
    private readonly exclusive: boolean,
    private id: Id,
  ) {}

  /** Writes first and looks second, so that of two racing processes at least one sees the other. */
  static async take(repository: Repository, { exclusive = false } = {}): Promise<RepositoryLock> {
    const lock = new RepositoryLock(repository, exclusive, await writeLock(repository, exclusive));
    try {
      await lock.yieldToOthers();
      return lock;
    } catch (error) {
      await lock.release();
      throw error;
    }
  }

  /** Throws unless the lock has stood unbroken, however long this machine slept. */
  async confirm(): Promise<void> {
    await this.renew();
    if (this.lapsed) throw errors.lock_lapsed();
  }

  async release(): Promise<void> {
    clearInterval(this.timer);
    await this.renewal;
    // A lock that stays behind goes stale, so failing here would only hide the run's own result.
    await this.remove(this.id).catch(() => undefined);
  }

  /** Nobody prunes without first removing our file. So if the old one outlives the new one's birth, nobody did. */
  private renew(): Promise<void> {
    const renewed = this.renewal.then(async () => {
      const next = await writeLock(this.repository, this.exclusive);
      const previous = this.id;
      if (!(await listFiles(this.repository.storage, 'locks')).has(previous)) this.lapsed = true;
      this.id = next;
      await this.remove(previous);
    });
    this.renewal = renewed.catch(() => undefined);
    return renewed;
  }

  private async yieldToOthers(): Promise<void> {
    for (const [id, size] of await listFiles(this.repository.storage, 'locks')) {
      // A cut upload leaves an empty file, whose writer never held the lock. restic passes over them too.
      if (id !== this.id && size > 0) await this.yieldTo(id);
    }
  }

  private async yieldTo(id: Id): Promise<void> {
    const other = await readDocument(this.repository, 'locks', id, (json) => json as StoredLock).catch(
      (error) => {
        if (hasCode(error, 'object_missing')) return 'replaced' as const;
        throw hasCode(error, 'data_damaged') ? errors.lock_unreadable(keyOf('locks', id)) : error;
      },
    );
    if (other === 'replaced') {
      // Its holder has either finished or renewed it under a name that we have not seen.
      return this.yieldToOthers();
    }
    const conflicts = this.exclusive || other.exclusive;
    if (other.hostname === hostname() && hasEnded(other)) {
      await this.remove(id);
    } else if (Date.now() - Date.parse(other.time) > STALE_AFTER) {
      // Its holder may only be asleep, so it stays unless it is in our way.
      if (conflicts) await this.remove(id);
    } else if (conflicts) {
      throw errors.repository_locked(
        printable(`process ${other.pid} on ${other.hostname} (seen at ${other.time})`),
      );
    } else {
      this.alone = false;
    }
  }

  private remove(id: Id): Promise<void> {
    return this.repository.storage.remove(keyOf('locks', id));
  }
}

/** Holds a lock while `work` changes a repository that has no coordinator. */
export async function withWriteLock<T>(
  repository: Repository,
  kind: { exclusive: boolean },
  work: (lock: RepositoryLock) => Promise<T>,
): Promise<T> {
  if (repository.managed) throw errors.repository_managed(repository.storage.location);
  const lock = await RepositoryLock.take(repository, kind);
  try {
    return await work(lock);
  } finally {
    await lock.release();
  }
}

/** Keeps a prune away while `read` runs. A repository that cannot be written is read without a lock. */
export async function withReadLock<T>(repository: Repository, read: () => Promise<T>): Promise<T> {
  if (repository.managed) return read();
  const lock = await RepositoryLock.take(repository).catch((error) => {
    if (!hasCode(error, 'storage_denied', 'storage_full', 'lock_unreadable')) throw error;
  });
  try {
    return await read();
  } finally {
    await lock?.release();
  }
}

async function writeLock(repository: Repository, exclusive: boolean): Promise<Id> {
  const lock: StoredLock = {
    time: new Date().toISOString(),
    exclusive,
    hostname: hostname(),
    pid: process.pid,
    bkp_boot: bootId(),
  };
  const document = sealDocument(repository, lock);
  await storeDocument(repository, 'locks', document);
  return document.id;
}

/** For a lock that bears this machine's name. */
function hasEnded({ pid, time, bkp_boot: then }: StoredLock): boolean {
  const now = bootId();
  if (!then || !now || then === now) return !isRunning(pid);
  // One that was written since this machine started is a namesake's, such as a container's on another host.
  return Date.parse(time) < Date.now() - uptime() * SECOND;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}
