import { HOUR, LONGEST_TIMER, MINUTE, SECOND } from '../../shared/clock.js';
import { BkpError } from '../../shared/coded-error.js';
import { pluginErrors } from '../errors.js';
import type { Step, StepContext } from '../sdk/index.js';
import type { RunnerHost } from './host.js';
import { removeScratch } from './scratch.js';
import type { LoadedSource } from './source.js';
import { Workspace } from './workspace.js';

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

/** Runs one source's steps, each within its time and until the run is canceled. */
export class Steps {
  /** Steps that were told to stop and have not. */
  readonly abandoned = new Set<Step>();
  private readonly workspace: Workspace;

  private constructor(
    readonly source: LoadedSource,
    private readonly host: RunnerHost,
  ) {
    this.workspace = new Workspace(source, host);
  }

  /** One run. When it ends, none of its programs and scratch files are left. */
  static async during<T>(
    source: LoadedSource,
    host: RunnerHost,
    run: (steps: Steps) => Promise<T>,
  ): Promise<T> {
    await removeScratch(host.scratch);
    const steps = new Steps(source, host);
    try {
      return await run(steps);
    } finally {
      await steps.workspace.close();
    }
  }

  /** Whether the source stands still during this run. */
  get pausing(): boolean {
    const { plugin, config } = this.source;
    return plugin.resume !== undefined && (plugin.pauses?.(config) ?? true);
  }

  async run<T>(
    step: Step,
    work: (context: StepContext<unknown>) => T | Promise<T>,
    limit = this.limitOf(step),
  ): Promise<T> {
    const stop = new AbortController();
    const signal = step === 'resume' ? stop.signal : AbortSignal.any([this.host.signal, stop.signal]);
    signal.throwIfAborted();

    const expire = (): void => stop.abort(pluginErrors.step_timed_out(step, limit / SECOND));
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
      this.host.onStep?.(this.source.name, step, limit);
      this.host.onProgress(this.source.name, step);
      const result = await Promise.race([work(this.workspace.contextOf(step, signal)), givenUp]);
      signal.throwIfAborted();
      return result;
    } catch (error) {
      signal.removeEventListener('abort', giveUp);
      if (!signal.aborted) stop.abort(this.failureOf(step, error));
      // Its programs must be gone before `resume` undoes their work.
      await this.workspace.programsStopped();
      throw signal.reason;
    } finally {
      signal.removeEventListener('abort', giveUp);
      clearTimeout(timer);
      this.host.onStep?.(this.source.name, step, Infinity);
    }
  }

  scrub(text: string): string {
    return this.workspace.secrets.scrub(text);
  }

  private failureOf(step: Step, error: unknown): BkpError {
    const message = this.workspace.secrets.describe(error);
    if (error instanceof BkpError) return new BkpError(error.code, message, error.permanent);
    return pluginErrors.step_failed(step, message);
  }

  private limitOf(step: Step): number {
    const { plugin, config } = this.source;
    const seconds = plugin.timeouts?.(config)[step];
    if (seconds !== undefined) return seconds * SECOND;
    return step === 'archive' && plugin.pause && this.pausing ? PAUSED_ARCHIVE_LIMIT : TIME_LIMITS[step];
  }
}
