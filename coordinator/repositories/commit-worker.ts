import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { BkpError } from '../../shared/coded-error.js';
import { MIB } from '../../shared/sizes.js';
import { openStorage } from '../../shared/storage/open.js';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import { remembering } from '../../shared/storage/views.js';
import { errors } from '../errors.js';
import type { Terms } from '../maintenance/terms.js';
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

/** An error loses its own fields between threads, so ours travel as a result. */
export type CommitResult = Written | Pick<BkpError, 'code' | 'message' | 'permanent'>;

/** A device that runs often adds an index file each time, and each commit reads them all. */
const INDEX_MEMORY_BYTES = 64 * MIB;

let storage: Storage | undefined;

export default async function runCommit({
  storageUrl,
  prefix,
  password,
  port,
  ...order
}: CommitTask): Promise<CommitResult> {
  async function mayWrite(verified: Verified): Promise<void> {
    port.postMessage(verified);
    const [allowed] = (await once(port, 'message')) as [boolean];
    if (!allowed) throw errors.lease_lost();
  }

  try {
    storage ??= remembering(
      await openStorage(storageUrl),
      (key) => key.includes('/index/'),
      INDEX_MEMORY_BYTES,
    );
    return await writeCommit(withPrefix(storage, prefix), password, order, mayWrite);
  } catch (error) {
    if (!(error instanceof BkpError)) throw error;
    return { code: error.code, message: error.message, permanent: error.permanent };
  }
}
