import type { MessagePort } from 'node:worker_threads';
import { MINUTE } from '../../shared/clock.js';
import type { MasterKey } from '../keys/master-key.js';
import { COMMIT_LIMIT } from '../margins.js';
import { Lanes, widthOf } from '../threads/lanes.js';
import { ThreadPool } from '../threads/pool.js';
import { THREADS } from '../threads/sizes.js';
import type { MayWrite, Verified, Written } from './commit-steps.js';
import type { CommitTask } from './commit-worker.js';
import { prefixOf, type Owner } from './managed.js';

/** Runs the storage side of commits on worker threads, away from the loop that schedules and answers. */
export class CommitPool {
  private readonly lanes = new Lanes(THREADS.commits);
  private readonly threads = new ThreadPool<CommitTask, Written>('#commit-worker', widthOf(THREADS.commits), {
    idleTimeout: 5 * MINUTE,
    timeLimit: COMMIT_LIMIT,
  });

  constructor(
    private readonly storageUrl: string,
    private readonly masterKey: MasterKey,
    private readonly confirmClock: () => Promise<void>,
  ) {}

  /** `writeCommit`, on a thread. */
  async run(owner: Owner, order: Pick<CommitTask, 'work' | 'terms'>, mayWrite: MayWrite): Promise<Written> {
    // A commit sets locks from our clock, and none can be shortened.
    if (order.terms.lockedUntil) await this.confirmClock();
    let recording: Promise<void> | undefined;
    const listen = (ours: MessagePort): unknown =>
      ours.once('message', (verified: Verified) => {
        recording = mayWrite(verified);
        recording.then(
          () => ours.postMessage(true),
          () => ours.postMessage(false),
        );
      });

    const prefix = prefixOf(owner);
    const task = {
      storageUrl: this.storageUrl,
      prefix,
      password: this.masterKey.repositoryPassword(prefix),
      ...order,
    };
    try {
      return await this.lanes.run(() => this.threads.converse(task, listen));
    } finally {
      // The thread only learns that it may not write. This throws the reason.
      await recording;
    }
  }

  close(): Promise<void> {
    return this.threads.close();
  }
}
