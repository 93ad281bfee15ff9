import { isMainThread } from 'node:worker_threads';
import { BkpError } from '../../shared/coded-error.js';
import { watchThreadMemory } from './memory-limit.js';

/** An error loses its own fields between threads, so ours travel like this. */
export type Coded = Pick<BkpError, 'code' | 'message' | 'permanent'>;

export type Outcome<Result> = { result: Result } | { coded: Coded };

export function codedFrom({ code, message, permanent }: BkpError): Coded {
  return { code, message, permanent };
}

export function errorFrom({ code, message, permanent }: Coded): BkpError {
  return new BkpError(code, message, permanent);
}

/** Makes a worker's default export, for a `ThreadPool`. */
export function serving<Task, Result>(
  work: (task: Task) => Result | Promise<Result>,
): (task: Task) => Promise<Outcome<Result>> {
  if (!isMainThread) watchThreadMemory();
  return async (task) => {
    try {
      return { result: await work(task) };
    } catch (error) {
      if (!(error instanceof BkpError)) throw error;
      return { coded: codedFrom(error) };
    }
  };
}
