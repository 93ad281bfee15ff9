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
