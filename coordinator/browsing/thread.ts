import { Worker } from 'node:worker_threads';
import { createBirpc, type BirpcReturn } from 'birpc';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { errors } from '../errors.js';
import { explainDeath, threadLimits } from '../threads/memory-limit.js';
import { workerFile } from '../threads/pool.js';
import { channelOver } from './messages.js';
import type { BrowsingService } from './service.js';

const IDLE_LIMIT = 10 * MINUTE;
/** Many devices share a thread, so one that a snapshot keeps from answering for this long is replaced. */
const STALL_LIMIT = MINUTE;

export type Remote = BirpcReturn<BrowsingService>;

/** One worker thread, which starts when it is needed, and again after it has failed or been idle. */
export class BrowsingThread {
  private running: { worker: Worker; remote: Remote } | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  private users = 0;

  constructor(private readonly storageUrl: string) {}

  /** Each call needs its `release`. */
  acquire(): Remote {
    clearTimeout(this.idleTimer);
    this.running ??= this.start();
    this.users++;
    return this.running.remote;
  }

  release(): void {
    if (--this.users === 0) this.idleTimer = setTimeout(() => void this.stop(), IDLE_LIMIT).unref();
  }

  async stop(): Promise<void> {
    const { running } = this;
    this.running = undefined;
    await running?.worker.terminate();
  }

  private start(): { worker: Worker; remote: Remote } {
    const worker = new Worker(workerFile('#browsing-worker'), {
      workerData: this.storageUrl,
      resourceLimits: threadLimits(),
    });
    const remote = createBirpc<BrowsingService>({}, { ...channelOver(worker), timeout: -1 });
    let answered = true;
    const watch = setInterval(() => {
      if (!answered) return void worker.terminate();
      answered = false;
      remote.ping().then(
        () => (answered = true),
        () => undefined,
      );
    }, STALL_LIMIT).unref();
    const end = (cause: string): void => {
      clearInterval(watch);
      if (this.running?.worker === worker) this.running = undefined;
      remote.$close(errors.browsing_stopped(cause));
    };
    worker
      .on('error', (error) => end(messageOf(explainDeath(error)).replace(/\.$/, '')))
      .on('exit', () => end('its thread has ended'));
    return { worker, remote };
  }
}
