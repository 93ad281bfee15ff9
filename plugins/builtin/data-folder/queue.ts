import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, messageOf, SECOND } from '../../sdk/index.js';
import type { QueueConfig } from './config.js';
import { errors } from './errors.js';
import { request } from './request.js';

const REQUEST_TIMEOUT = 8 * SECOND;
const ATTEMPTS = 3;
const LONGEST_RESUME_WAIT = 2 * SECOND;

interface WorkerState {
  paused: boolean;
  idle: boolean;
}

export interface PauseHooks {
  /** Must record durably that the pause is ours. It is called before the pause is asked for. */
  notePause(): void | Promise<void>;
  onWaiting(): void;
  warn(message: string): void;
}

const isUnreachable = (error: unknown): boolean => hasCode(error, 'no_answer', 'answer_late');

/** The job queue of the application's worker. */
export class Queue {
  constructor(
    private readonly config: QueueConfig,
    private readonly signal?: AbortSignal,
  ) {}

  /** Pauses the queue if it runs, and waits until the worker is idle. False if the worker cannot be reached. */
  async quiet(hooks: PauseHooks): Promise<boolean> {
    try {
      if (!(await this.state()).paused) {
        await hooks.notePause();
        await this.call(this.config.pause_path, this.config.pause_body);
      }
      await this.waitUntilIdle(hooks);
      return true;
    } catch (error) {
      if (!isUnreachable(error)) throw error;
      hooks.warn(`The worker is unreachable, so the backup went on without it. ${messageOf(error)}`);
      return false;
    }
  }

  /** Someone may have resumed the queue, or restarted the worker, while its files were being read. */
  async warnUnlessStillQuiet(warn: (message: string) => void): Promise<void> {
    const state = await this.state().catch(() => undefined);
    if (state && !(state.paused && state.idle))
      warn('The queue was resumed during the backup, so the worker’s files may not match each other.');
  }

  /** Throws, after three attempts, an error that says how to do it by hand. */
  async resume(): Promise<void> {
    const { resume_path: path, resume_body: body, poll_seconds } = this.config;
    for (let attempt = 1; ; attempt++) {
      try {
        return void (await this.call(path, body));
      } catch (error) {
        // A worker may refuse to resume a queue that runs, as it does if our pause never took.
        const state = isUnreachable(error) ? undefined : await this.state().catch(() => undefined);
        if (state?.paused === false) return;
        if (attempt === ATTEMPTS) {
          const byHand = `POST ${JSON.stringify(body)} to ${this.urlOf(path)}`;
          throw new Error(
            `The queue could not be resumed. ${messageOf(error)} That will be tried again; to resume it by hand, ${byHand}.`,
            { cause: error },
          );
        }
      }
      await sleep(Math.min(poll_seconds * SECOND, LONGEST_RESUME_WAIT));
    }
  }

  private async waitUntilIdle(hooks: PauseHooks): Promise<void> {
    const { poll_seconds, timeout_seconds } = this.config;
    const deadline = performance.now() + timeout_seconds * SECOND;
    for (let misses = 0; ;) {
      hooks.onWaiting();
      try {
        const { paused, idle } = await this.state();
        if (paused && idle) return;
        misses = 0;
      } catch (error) {
        // A worker that is too busy to answer is not idle. One that keeps refusing connections is gone.
        if (!isUnreachable(error) || (hasCode(error, 'no_answer') && ++misses === ATTEMPTS)) throw error;
      }
      const left = deadline - performance.now();
      if (left <= 0) throw errors.worker_never_idle(timeout_seconds);
      await sleep(Math.min(poll_seconds * SECOND, left), undefined, { signal: this.signal });
    }
  }

  private async state(): Promise<WorkerState> {
    const { state_path, paused_field, active_field } = this.config;
    const answer = await this.call(state_path);
    let state: unknown;
    try {
      state = JSON.parse(answer.toString());
    } catch {
      throw errors.worker_state_invalid('it is not JSON');
    }
    const paused = fieldOf(state, paused_field);
    const active = fieldOf(state, active_field);
    if (typeof paused !== 'boolean')
      throw errors.worker_state_invalid(`"${paused_field}" is not true or false`);
    if (active === undefined) throw errors.worker_state_invalid(`it has no "${active_field}"`);
    return { paused, idle: Array.isArray(active) ? active.length === 0 : !active };
  }

  private call(path: string, body?: unknown): Promise<Buffer> {
    const { signal, config } = this;
    // A pause that was abandoned half way could reach the worker after the resume that follows it.
    const stop = body === undefined ? signal : undefined;
    return request({
      url: this.urlOf(path),
      tokenFile: config.token_file,
      body,
      timeout: REQUEST_TIMEOUT,
      signal: stop,
    });
  }

  private urlOf(path: string): string {
    return this.config.url.replace(/\/+$/, '') + path;
  }
}

function fieldOf(state: unknown, dotted: string): unknown {
  return dotted.split('.').reduce((value, key) => (value as Record<string, unknown> | null)?.[key], state);
}
