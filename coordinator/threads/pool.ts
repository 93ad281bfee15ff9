import { createRequire } from 'node:module';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { HOUR, MINUTE } from '../../shared/clock.js';
import { errors } from '../errors.js';
import { explainDeath, threadLimits } from './memory-limit.js';
import { errorFrom, type Outcome } from './outcome.js';

/** Its name among the `imports` of package.json. */
type WorkerName = `#${string}-worker`;

export function workerFile(worker: WorkerName): string {
  return createRequire(import.meta.url).resolve(worker);
}

interface PoolTimes {
  idleTimeout?: number;
  /** A task that takes longer is ended with its thread. */
  timeLimit?: number;
}

/** Threads for one kind of heavy work. They start when needed, and end when idle. The worker exports `serving(…)`. */
export class ThreadPool<Task, Result> {
  private readonly threads: Piscina<unknown, Outcome<Result>>;
  private readonly timeLimit: number | undefined;

  constructor(worker: WorkerName, maxThreads: number, { idleTimeout = MINUTE, timeLimit }: PoolTimes = {}) {
    this.timeLimit = timeLimit;
    this.threads = new Piscina({
      filename: workerFile(worker),
      minThreads: 0,
      maxThreads,
      idleTimeout,
      resourceLimits: threadLimits(),
      // Otherwise an idle thread blocks, and misses storage closing its kept-alive connections.
      atomics: 'disabled',
      // Piscina tries require() before import(), and Node 20 aborts if a thread is ended while that loads a module.
      execArgv: ['--no-experimental-require-module'],
    });
    // A thread that fails between tasks has cost nothing, and is replaced. Unheard, it would end the process.
    this.threads.on('error', () => undefined);
  }

  /** `signal` ends the task with its thread. */
  run(task: Task, signal?: AbortSignal): Promise<Result> {
    return this.perform(task, [], signal);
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
      return await this.perform({ ...task, port }, [port], signal);
    } finally {
      ours.close();
    }
  }

  close(): Promise<void> {
    return this.threads.destroy();
  }

  private async perform(task: unknown, transferList: MessagePort[], stop?: AbortSignal): Promise<Result> {
    const { timeLimit } = this;
    const late = new AbortController();
    const timer =
      timeLimit && setTimeout(() => late.abort(errors.work_too_long(timeLimit / HOUR)), timeLimit);
    const signal = stop ? AbortSignal.any([stop, late.signal]) : late.signal;
    try {
      return resultOf(await this.threads.run(task, { transferList, signal }));
    } catch (error) {
      late.signal.throwIfAborted();
      throw explainDeath(error);
    } finally {
      clearTimeout(timer);
    }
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
