import { BkpError, messageOf, SECOND, type Clock } from '../../../sdk/index.js';
import { createArchive } from '../archive/create.js';
import type { Trigger } from '../archive/manifest.js';
import { errors } from '../errors.js';
import { Queue } from '../queue.js';
import { request } from '../request.js';
import { Target } from '../target.js';
import type { Settings, StandaloneConfig } from './config.js';
import { lockData } from './lock.js';
import { blankResult, StateStore, type BackupResult, type State } from './state.js';

const PING_TIMEOUT = 10 * SECOND;

export type Phase = 'pausing' | 'waiting' | 'archiving' | 'verifying' | 'resuming' | 'retention';

export interface RunProgress {
  phase: Phase;
  time: string;
  trigger: Trigger;
  files: number;
  bytes: number;
}

/** `console` and pino both fit. */
export type BackupLog = Record<'info' | 'warn' | 'error', (message: string) => void>;

export interface Surroundings {
  clock: Clock;
  log: BackupLog;
  onProgress?: (progress: RunProgress) => void;
}

/** The runs of one data folder without a coordinator, and the repair of one that was cut short. */
export class Runs {
  readonly store: StateStore;
  /** Of the run in this process. */
  progress: RunProgress | undefined;

  constructor(
    private readonly config: StandaloneConfig,
    private readonly surroundings: Surroundings,
  ) {
    this.store = new StateStore(config.data);
  }

  settings(state: State = this.store.read()): Settings {
    const { time, retention } = this.config;
    return state.settings ?? { enabled: true, time, retention };
  }

  /** Resolves once the run has begun, and throws if it cannot. A run that fails is a result, not an error. */
  async begin(trigger: Trigger, signal: AbortSignal): Promise<{ result: Promise<BackupResult> }> {
    const { target, data } = this.config;
    if (target === undefined) throw errors.backup_off();
    const release = await lockData(data);
    const start = { time: this.surroundings.clock.now().toISOString(), trigger };
    const finish = (): void => {
      this.progress = undefined;
      release();
    };
    this.progress = { ...start, phase: 'pausing', files: 0, bytes: 0 };
    return { result: this.run(target, blankResult(start), signal).finally(finish) };
  }

  /** Logs a run that died, and undoes a pause that is still ours. It throws if a live run holds the folder. */
  async recover(): Promise<void> {
    const { running, pause } = this.store.read();
    if (!running && !pause) return;
    const release = await lockData(this.config.data);
    try {
      const warnings: string[] = [];
      if (this.store.read().pause) await this.undoPause((warning) => warnings.push(warning));
      if (!(await this.logInterrupted(warnings)))
        warnings.forEach((warning) => this.surroundings.log.warn(warning));
    } finally {
      release();
    }
  }

  private async run(folder: string, result: BackupResult, signal: AbortSignal): Promise<BackupResult> {
    const started = performance.now();
    const { clock } = this.surroundings;
    const { trigger } = result;
    const config = { ...this.config, target: folder };
    const target = new Target(config);
    const warn = (message: string): void => void result.warnings.push(message);
    try {
      await this.logInterrupted([]);
      const archive = await this.whileQuiet(target, result, signal, () =>
        createArchive(config, {
          trigger,
          clock,
          signal,
          warn,
          onProgress: (progress) => this.advance(progress),
        }),
      );
      Object.assign(result, {
        ok: true,
        file: archive.name,
        bytes: archive.storedBytes,
        files: archive.files,
        data_bytes: archive.dataBytes,
        left_out: archive.leftOut,
        left_out_count: archive.leftOutCount,
      } satisfies Partial<BackupResult>);
      this.advance({ phase: 'retention' });
      result.removed = await target.dropOld(
        archive,
        { ...config, retention: this.settings().retention },
        warn,
      );
    } catch (error) {
      if (result.ok) warn(`Old archives were not removed. ${messageOf(error)}`);
      else result.error = describe(signal.aborted ? errors.interrupted() : error);
    }
    result.duration_seconds = Math.round(performance.now() - started) / SECOND;
    await this.conclude(result);
    return result;
  }

  /** Whatever happens, a pause that is ours, be it an earlier run's, is undone before this ends. */
  private async whileQuiet<T>(
    target: Target,
    result: BackupResult,
    signal: AbortSignal,
    work: () => Promise<T>,
  ): Promise<T> {
    const { time, trigger } = result;
    const warn = (message: string): void => void result.warnings.push(message);
    const queue = this.config.queue && new Queue(this.config.queue, signal);
    // Kept here too, since the note may be gone or unreadable by the time that it is needed.
    let isPauseOurs = this.store.read().pause !== undefined;
    try {
      await this.store.update(() => ({ running: { time, trigger } }));
      this.advance({ phase: 'pausing' });
      await target.prepare(warn);
      const isQuiet = await queue?.quiet({
        notePause: async () => {
          await this.store.update(() => ({ pause: { time } }));
          isPauseOurs = true;
        },
        onWaiting: () => this.advance({ phase: 'waiting' }),
        warn,
      });
      const done = await work();
      if (isQuiet) await queue?.warnUnlessStillQuiet(warn);
      return done;
    } finally {
      this.advance({ phase: 'resuming' });
      if (isPauseOurs) await this.undoPause(warn);
    }
  }

  private async undoPause(warn: (message: string) => void): Promise<void> {
    try {
      if (!this.config.queue) throw errors.queue_not_configured();
      await new Queue(this.config.queue).resume();
      await this.store.update(() => ({ pause: undefined }));
    } catch (error) {
      warn(messageOf(error));
    }
  }

  private async logInterrupted(warnings: string[]): Promise<boolean> {
    const { running } = this.store.read();
    if (running)
      await this.conclude({ ...blankResult(running), error: describe(errors.interrupted()), warnings });
    return running !== undefined;
  }

  /** Tells the ping URL, `backup.json` and the log. What goes wrong on the way joins the warnings. */
  private async conclude(result: BackupResult): Promise<void> {
    const { log } = this.surroundings;
    await this.ping(result).catch((error: unknown) =>
      result.warnings.push(`The ping was not delivered. ${messageOf(error)}`),
    );
    try {
      await this.store.record(result);
    } catch (error) {
      result.warnings.push(`The result was not recorded. ${messageOf(error)}`);
    }
    for (const warning of result.warnings) log.warn(warning);
    if (result.error) log.error(`The backup of ${result.time} failed. ${result.error.message}`);
    else log.info(`Saved ${result.file}.`);
  }

  /** As Healthchecks and its like expect: a failure goes to `/fail` below the URL. */
  private async ping({
    ok,
    time,
    trigger,
    duration_seconds,
    file,
    bytes,
    error,
    warnings,
  }: BackupResult): Promise<void> {
    if (!this.config.ping_url) return;
    const url = new URL(this.config.ping_url);
    if (!ok) url.pathname = `${url.pathname.replace(/\/$/, '')}/fail`;
    const body = { ok, time, trigger, duration_seconds, file, bytes, error, warnings };
    await request({ url: url.href, body, timeout: PING_TIMEOUT });
  }

  private advance(change: Partial<RunProgress>): void {
    if (!this.progress) return;
    this.progress = { ...this.progress, ...change };
    this.surroundings.onProgress?.(this.progress);
  }
}

export function describe(error: unknown): { code: string; message: string } {
  return { code: error instanceof BkpError ? error.code : 'unexpected', message: messageOf(error) };
}
