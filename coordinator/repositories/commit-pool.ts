import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { MessageChannel } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { MINUTE } from '../../shared/clock.js';
import { BkpError } from '../../shared/coded-error.js';
import type { MasterKey } from '../keys/master-key.js';
import { COMMIT_LIMIT } from '../margins.js';
import type { MayWrite, Verified, Written } from './commit-steps.js';
import type { CommitResult, CommitTask } from './commit-worker.js';
import { prefixOf, type Owner } from './managed.js';

/** At least two, so that one long commit does not hold up the fleet. */
const THREADS = Math.min(Math.max(availableParallelism(), 2), 8);

/** Runs the storage side of commits on worker threads, away from the loop that schedules and answers. */
export class CommitPool {
  private readonly threads = new Piscina<CommitTask, CommitResult>({
    filename: createRequire(import.meta.url).resolve('#commit-worker'),
    minThreads: 0,
    maxThreads: THREADS,
    idleTimeout: 5 * MINUTE,
    // Otherwise an idle thread blocks, and misses storage closing its kept-alive connections.
    atomics: 'disabled',
  });

  constructor(
    private readonly storageUrl: string,
    private readonly masterKey: MasterKey,
  ) {}

  /** `writeCommit`, on a thread. */
  async run(owner: Owner, order: Pick<CommitTask, 'work' | 'terms'>, mayWrite: MayWrite): Promise<Written> {
    const { port1: ours, port2: port } = new MessageChannel();
    let recording: Promise<void> | undefined;
    ours.once('message', (verified: Verified) => {
      recording = mayWrite(verified);
      recording.then(
        () => ours.postMessage(true),
        () => ours.postMessage(false),
      );
    });

    const prefix = prefixOf(owner);
    const password = this.masterKey.repositoryPassword(prefix);
    try {
      const result = await this.threads.run(
        { storageUrl: this.storageUrl, prefix, password, ...order, port },
        { transferList: [port], signal: AbortSignal.timeout(COMMIT_LIMIT) },
      );
      await recording;
      if ('code' in result) throw new BkpError(result.code, result.message, result.permanent);
      return result;
    } finally {
      ours.close();
    }
  }

  close(): Promise<void> {
    return this.threads.destroy();
  }
}
