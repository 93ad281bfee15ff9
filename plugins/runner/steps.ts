import { HOUR, MINUTE, SECOND } from '../../shared/clock.js';
import { BkpError, messageOf } from '../../shared/coded-error.js';
import { pluginErrors } from '../errors.js';
import type { Step, StepContext } from '../sdk/index.js';
import type { RunnerHost } from './host.js';
import type { LoadedSource } from './source.js';

const TIME_LIMITS: Record<Step, number> = {
  pause: 15 * MINUTE,
  archive: Infinity,
  verify: 6 * HOUR,
  resume: MINUTE,
  retention: HOUR,
  restore: Infinity,
};
/** The default for `archive` when the source stands still meanwhile. */
const PAUSED_ARCHIVE_LIMIT = 6 * HOUR;
/** How long a step gets to stop once it is told to. */
export const STOPPING_TIME = 5 * SECOND;
/** A longer timer would fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Runs one source's steps, each within its time and until the run is canceled. */
export class Steps {
  /** Steps that were told to stop and have not. */
  readonly abandoned = new Set<Step>();

  constructor(
    private readonly source: LoadedSource,
    private readonly host: RunnerHost,
  ) {}

  async run<T>(step: Step, work: (context: StepContext<unknown>) => T | Promise<T>): Promise<T> {
    const timeout = new AbortController();
    const signal = step === 'resume' ? timeout.signal : AbortSignal.any([this.host.signal, timeout.signal]);
    signal.throwIfAborted();

    const limit = this.limitOf(step);
    const expire = (): void => timeout.abort(pluginErrors.step_timed_out(step, limit / SECOND));
    let timer = limit <= LONGEST_TIMER ? setTimeout(expire, limit) : undefined;
    let giveUp = (): void => undefined;
    const givenUp = new Promise<never>((_, reject) => {
      giveUp = () => {
        clearTimeout(timer);
        timer = setTimeout(() => {
          this.abandoned.add(step);
          reject(signal.reason as Error);
        }, STOPPING_TIME);
      };
    });
    signal.addEventListener('abort', giveUp);

    try {
      this.host.onProgress(this.source.name, step);
      const result = await Promise.race([work(this.contextOf(step, signal)), givenUp]);
      signal.throwIfAborted();
      return result;
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof BkpError ? error : pluginErrors.step_failed(step, messageOf(error));
    } finally {
      signal.removeEventListener('abort', giveUp);
      clearTimeout(timer);
    }
  }

  private limitOf(step: Step): number {
    const { plugin, config } = this.source;
    const seconds = plugin.timeouts?.(config)[step];
    if (seconds !== undefined) return seconds * SECOND;
    return step === 'archive' && plugin.pause ? PAUSED_ARCHIVE_LIMIT : TIME_LIMITS[step];
  }

  private contextOf(step: Step, signal: AbortSignal): StepContext<unknown> {
    const { name, config } = this.source;
    return {
      source: name,
      config,
      signal,
      log: this.host.log.child({ source: name, step }),
      warn: (message) => this.host.onWarning(name, message),
      progress: () => this.host.onProgress(name, step),
    };
  }
}
