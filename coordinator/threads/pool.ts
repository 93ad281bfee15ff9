import { createRequire } from 'node:module';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { MINUTE } from '../../shared/clock.js';
import { errorFrom, type Outcome } from './outcome.js';

/** Its name among the `imports` of package.json. */
type WorkerName = `#${string}-worker`;

export function workerFile(worker: WorkerName): string {
  return createRequire(import.meta.url).resolve(worker);
}

/** Threads for one kind of heavy work. They start when needed, and end when idle. The worker exports `serving(…)`. */
export class ThreadPool<Task, Result> {
  private readonly threads: Piscina<unknown, Outcome<Result>>;

  constructor(worker: WorkerName, maxThreads: number, idleTimeout: number = MINUTE) {
    this.threads = new Piscina({
      filename: workerFile(worker),
      minThreads: 0,
      maxThreads,
      idleTimeout,
      // Otherwise an idle thread blocks, and misses storage closing its kept-alive connections.
      atomics: 'disabled',
    });
  }

  /** `signal` ends the task with its thread. */
  async run(task: Task, signal?: AbortSignal): Promise<Result> {
    return resultOf(await this.threads.run(task, { signal }));
  }

  /** Gives the task a `port`, and `listen` its other end, for as long as it runs. */
  async converse(
    task: Omit<Task, 'port'>,
    listen: (ours: MessagePort) => void,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { port1: ours, port2: port } = new MessageChannel();
    try {
      listen(ours);
      return resultOf(await this.threads.run({ ...task, port }, { transferList: [port], signal }));
    } finally {
      ours.close();
    }
  }

  close(): Promise<void> {
    return this.threads.destroy();
  }
}

/** For rare work, whose memory should go with it. */
export async function onOwnThread<Task, Result>(
  worker: WorkerName,
  task: Task,
  signal: AbortSignal,
): Promise<Result> {
  const pool = new ThreadPool<Task, Result>(worker, 1);
  try {
    return await pool.run(task, signal);
  } finally {
    await pool.close();
  }
}

function resultOf<Result>(outcome: Outcome<Result>): Result {
  if ('coded' in outcome) throw errorFrom(outcome.coded);
  return outcome.result;
}
