import type { Repository } from '../repository/repository.js';
import { WorkerPool } from '../threads/pool.js';
import { createTasks } from './tasks.js';

/** Whoever opens and hashes what has been read. */
export type Verifiers = Pick<WorkerPool<typeof createTasks>, 'size' | 'run'>;

/** On all cores. Threads take a moment to start, so `use` should begin with whatever else it has to do. */
export async function withVerifiers<T>(
  { key }: Repository,
  use: (verifiers: Verifiers) => Promise<T>,
): Promise<T> {
  const pool = new WorkerPool<typeof createTasks>('check');
  pool.setUp({ key });
  return use(pool).finally(() => pool.close());
}

/** For a caller that is a worker thread already, and is to use one core only. */
export function onThisThread(repository: Repository): Verifiers {
  const tasks = createTasks(repository);
  return {
    size: 1,
    run: (task, input) => Promise.resolve().then(() => tasks[task](input as never) as never),
  };
}
