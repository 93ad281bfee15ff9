import { Worker } from 'node:worker_threads';
import { createBirpc, type BirpcReturn } from 'birpc';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { errors } from '../errors.js';
import { workerFile } from '../threads/pool.js';
import { channelOver } from './messages.js';
import type { BrowsingService } from './service.js';

const IDLE_LIMIT = 10 * MINUTE;
/** A hostile tree that needs more ends the thread, and not the coordinator. */
const HEAP_MEGABYTES = 2048;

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
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MEGABYTES },
    });
    const remote = createBirpc<BrowsingService>({}, { ...channelOver(worker), timeout: -1 });
    const end = (cause: string): void => {
      if (this.running?.worker === worker) this.running = undefined;
      remote.$close(errors.browsing_stopped(cause));
    };
    worker.on('error', (error) => end(messageOf(error))).on('exit', () => end('its thread has ended'));
    return { worker, remote };
  }
}
