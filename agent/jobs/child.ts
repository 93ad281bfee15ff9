import { fork } from 'node:child_process';
import { LONGEST_TIMER, SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { OVERRUN_GRACE, STOP_GRACE } from './grace.js';

/** What a child says. A deadline is kept here too, since a plugin that blocks its event loop stops the child's timers. */
export type Envelope<Report> =
  { report: Report } | { deadline: { step: string; limit: number } | null } | { lastWords: string };

export interface ChildOptions<Report> {
  /** The descriptor of the jobs' lock, which the process holds for as long as it lives. */
  lock: number;
  signal: AbortSignal;
  onReport?: (report: Report) => void;
}

/** Runs a task in a process of its own. Resolves, with how it ended, once it and its children are gone. */
export async function runInChild<Report>(
  program: URL,
  task: object,
  { lock, signal, onReport }: ChildOptions<Report>,
): Promise<string> {
  if (signal.aborted) return 'stopped before it began';
  const child = fork(program, [String(process.pid)], {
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

  let cause: string | undefined;
  let overrun: NodeJS.Timeout | undefined;
  const receive = (message: Envelope<Report>): void => {
    if (typeof message !== 'object' || message === null) return;
    if ('report' in message) onReport?.(message.report);
    if ('lastWords' in message) cause ??= `it threw: ${message.lastWords}`;
    if (!('deadline' in message)) return;
    clearTimeout(overrun);
    if (!message.deadline) return;
    const { step, limit } = message.deadline;
    const giveUp = (): void => {
      cause ??= `it hung in the ${step} step, which may take ${limit / SECOND} s`;
      killGroup();
    };
    if (limit + OVERRUN_GRACE <= LONGEST_TIMER) overrun = setTimeout(giveUp, limit + OVERRUN_GRACE);
  };

  const ending = await new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(messageOf(error)));
    child.on('close', (code, killedBy) => resolve(killedBy ? `killed by ${killedBy}` : `exit code ${code}`));
    child.on('message', (message) => receive(message as Envelope<Report>));
    child.once('spawn', () => child.send(task, () => undefined));
  });
  signal.removeEventListener('abort', stop);
  clearTimeout(deadline);
  clearTimeout(overrun);
  killGroup();
  return cause ?? ending;
}
