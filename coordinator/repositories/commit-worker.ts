import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { MIB } from '../../shared/sizes.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import { remembering } from '../../shared/storage/views.js';
import { errors } from '../errors.js';
import type { Terms } from '../maintenance/terms.js';
import { openGuardedStorage } from '../storage/open.js';
import { serving } from '../threads/outcome.js';
import { writeCommit, type CommitWork, type Verified, type Written } from './commit-steps.js';

export interface CommitTask {
  storageUrl: string;
  prefix: string;
  password: string;
  work: CommitWork;
  terms: Terms;
  /** Carries a `Verified` to the main thread, and back whether it may be written. */
  port: MessagePort;
}

/** A device that runs often adds an index file each time, and each commit reads them all. */
const INDEX_MEMORY_BYTES = 64 * MIB;

let storage: Storage | undefined;

export default serving(runCommit);

async function runCommit({ storageUrl, prefix, password, port, ...order }: CommitTask): Promise<Written> {
  async function mayWrite(verified: Verified): Promise<void> {
    port.postMessage(verified);
    const [allowed] = (await once(port, 'message')) as [boolean];
    if (!allowed) throw errors.lease_lost();
  }

  storage ??= remembering(
    (await openGuardedStorage(storageUrl)).storage,
    (key) => key.includes('/index/'),
    INDEX_MEMORY_BYTES,
  );
  return writeCommit(withPrefix(storage, prefix), password, order, mayWrite);
}
