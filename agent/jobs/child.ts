import { fork } from 'node:child_process';
import { messageOf } from '../../shared/coded-error.js';
import { STOP_GRACE } from './grace.js';
import type { Report, Task } from './messages.js';

export interface ChildOptions {
  /** The descriptor of the jobs' lock, which the process holds for as long as it lives. */
  lock: number;
  signal: AbortSignal;
  onReport?: (report: Report) => void;
}

/** Runs a task in a process of its own. Resolves, with how it ended, once it and its children are gone. */
export async function runInChild(task: Task, { lock, signal, onReport }: ChildOptions): Promise<string> {
  if (signal.aborted) return 'stopped before it began';
  const child = fork(new URL('./process.js', import.meta.url), [String(process.pid)], {
    stdio: ['ignore', 2, 2, 'ipc', lock],
    execArgv: [],
    // A process group of its own, so that the programs which a plugin starts can be ended with it.
    detached: true,
  });

  const killGroup = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group is empty already.
    }
  };
  let deadline: NodeJS.Timeout | undefined;
  const stop = (): void => {
    child.kill('SIGTERM');
    deadline = setTimeout(killGroup, STOP_GRACE);
  };
  signal.addEventListener('abort', stop);

  const ending = await new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(messageOf(error)));
    child.on('close', (code, killedBy) => resolve(killedBy ? `killed by ${killedBy}` : `exit code ${code}`));
    child.on('message', (report) => onReport?.(report as Report));
    child.once('spawn', () => child.send(task, () => undefined));
  });
  signal.removeEventListener('abort', stop);
  clearTimeout(deadline);
  killGroup();
  return ending;
}
