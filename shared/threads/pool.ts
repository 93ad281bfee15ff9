import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { BkpError } from '../coded-error.js';
import { errors } from '../errors.js';
import { movable } from './memory.js';
import {
  type CreateTasks,
  type Failure,
  type Reply,
  type Request,
  type TaskRequest,
  type TaskSetName,
} from './protocol.js';

/** Each thread costs about 30 MB, and this many keep a backup under 400 MB. */
const MAX_DEFAULT_THREADS = 4;
/** A thread's next task waits in its own inbox, so that it never idles while the main thread is busy. */
const TASKS_PER_THREAD = 2;

interface Task {
  request: TaskRequest;
  resolve(output: unknown): void;
  reject(error: unknown): void;
}

interface Thread {
  worker: Worker;
  tasks: Map<number, Task>;
  /** How many of the pool's preparations it has been sent. */
  prepared: number;
}

function threadCount(): number {
  const setting = process.env.BKP_THREADS;
  if (!setting) return Math.min(availableParallelism(), MAX_DEFAULT_THREADS);
  if (!/^[1-9]\d?$/.test(setting)) throw errors.setting_invalid('BKP_THREADS', 'a whole number from 1 to 99');
  return Number(setting);
}

/**
 * Runs one task module's functions on worker threads, started as they are needed. General pools
 * want a thread's setup before it starts; ours boot while the index that they will share still loads.
 */
export class WorkerPool<Create extends CreateTasks> {
  readonly size: number = threadCount();
  private readonly threads: Thread[] = [];
  private readonly waiting: Task[] = [];
  /** What a thread must be told before its first task: the module to load, and then its setup. */
  private preparations: Request[] = [];
  private nextId = 0;

  constructor(taskSet: TaskSetName) {
    this.startThread();
    this.switchTo(taskSet);
  }

  /** Keeps the threads for another task module. No task may be under way. */
  switchTo<Next extends CreateTasks>(taskSet: TaskSetName): WorkerPool<Next> {
    this.preparations = [{ load: taskSet }];
    for (const thread of this.threads) thread.prepared = 0;
    // Small jobs need one thread only, so the others load it when they get a task.
    if (this.threads[0]) this.prepare(this.threads[0]);
    return this;
  }

  /** Must come before the first task. */
  setUp(setup: Parameters<Create>[0]): void {
    this.preparations.push({ setup });
  }

  /** The memory of the views in `move` goes to the thread, and cannot be used here afterwards. */
  run<Name extends keyof ReturnType<Create> & string>(
    task: Name,
    input: Parameters<ReturnType<Create>[Name]>[0],
    move: Uint8Array[] = [],
  ): Promise<ReturnType<ReturnType<Create>[Name]>> {
    return new Promise((resolve, reject) => {
      this.waiting.push({
        request: { id: this.nextId++, task, input, moved: movable(move) },
        resolve,
        reject,
      });
      this.dispatch();
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.terminate()));
  }

  private dispatch(): void {
    while (this.waiting.length > 0) {
      const idlest = this.threads.toSorted((a, b) => a.tasks.size - b.tasks.size)[0];
      const grow = !idlest || (idlest.tasks.size > 0 && this.threads.length < this.size);
      const thread = grow ? this.startThread() : idlest;
      if (thread.tasks.size >= TASKS_PER_THREAD) return;
      const task = this.waiting.shift()!;
      thread.tasks.set(task.request.id, task);
      this.prepare(thread);
      thread.worker.postMessage(task.request, task.request.moved);
    }
  }

  private prepare(thread: Thread): void {
    while (thread.prepared < this.preparations.length) {
      thread.worker.postMessage(this.preparations[thread.prepared++]);
    }
  }

  private startThread(): Thread {
    const worker = new Worker(createRequire(import.meta.url).resolve('#engine-worker'), {
      execArgv: [],
      // Threads use directories that the main thread opened, and must not close them on exit.
      trackUnmanagedFds: false,
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    });
    const thread: Thread = { worker, tasks: new Map(), prepared: 0 };
    worker.on('message', (reply: Reply) => {
      const task = thread.tasks.get(reply.id);
      thread.tasks.delete(reply.id);
      this.dispatch();
      if ('failure' in reply) task?.reject(revive(reply.failure));
      else task?.resolve(reply.output);
    });
    worker.on('error', (error) => {
      this.threads.splice(this.threads.indexOf(thread), 1);
      for (const task of [...thread.tasks.values(), ...this.waiting.splice(0)]) task.reject(error);
    });
    this.threads.push(thread);
    return thread;
  }
}

function revive({ message, code, permanent }: Failure): Error {
  if (code !== undefined && permanent !== undefined) return new BkpError(code, message, permanent);
  return Object.assign(new Error(message), { code });
}
