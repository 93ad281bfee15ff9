import type { Logger } from '../shared/log.js';

/**
 * Runs `task` now and then once per interval, never twice at once, until the returned function is called.
 * A failure is logged, and the next turn tries again.
 */
export function repeat(
  name: string,
  interval: number,
  log: Logger,
  task: () => Promise<unknown>,
): () => void {
  let stopped = false;
  let timer: NodeJS.Timeout | undefined;

  async function turn(): Promise<void> {
    const started = performance.now();
    try {
      await task();
    } catch (error) {
      if (!stopped) log.warn({ err: error }, `${name} failed, and will be tried again`);
    }
    const remaining = interval - (performance.now() - started);
    if (!stopped) timer = setTimeout(() => void turn(), Math.max(0, remaining));
  }

  void turn();
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

/** Keeps a lease that `lasts` so long for as long as `work` takes. One failed renewal does not lose it. */
export async function whileRenewing<Result>(
  log: Logger,
  { name, lasts, renew }: { name: string; lasts: number; renew: () => Promise<unknown> },
  work: () => Promise<Result>,
): Promise<Result> {
  const stop = repeat(`Renewing ${name}`, lasts / 3, log, renew);
  try {
    return await work();
  } finally {
    stop();
  }
}
