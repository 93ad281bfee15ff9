import { describeIssues, hasCode, messageOf, MINUTE, SECOND } from '../../../sdk/index.js';
import type { Trigger } from '../archive/manifest.js';
import { errors } from '../errors.js';
import { settingsSchema, type Settings, type StandaloneConfig } from './config.js';
import { Runs, type Surroundings } from './runs.js';
import { isImplausible, isWorthMakingUp, nextRunAfter } from './schedule.js';
import type { BackupResult, State } from './state.js';
import { statusOf, type BackupStatus } from './status.js';

/** Looking at the clock, in place of one long timer, survives sleep and a clock that is set. */
const TICK = 5 * SECOND;
const RECOVERY_INTERVAL = MINUTE;

/** A data folder's daily backup, with its settings and status. */
export class BackupService {
  private readonly runs: Runs;
  private readonly stopping = new AbortController();
  private readonly work = new Set<Promise<unknown>>();
  private timer: NodeJS.Timeout | undefined;
  private lastRecovery = 0;
  private lastComplaint = '';

  constructor(
    private readonly config: StandaloneConfig,
    private readonly surroundings: Surroundings,
  ) {
    this.runs = new Runs(config, surroundings);
  }

  /** Repairs what a crash left, makes up a missed run, and begins the daily schedule. It does not wait for that run. */
  async start(): Promise<void> {
    const { next_run_at: due } = this.runs.store.read();
    await this.recover();
    if (due !== undefined && isWorthMakingUp(new Date(due), this.now())) await this.tick('catch-up');
    else await this.planNext();
    this.timer ??= setInterval(() => void (this.work.size === 0 && this.tick()), TICK).unref();
  }

  /** Ends the schedule for good. A run under way is cut short, and its pause undone, before this resolves. */
  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.stopping.abort();
    while (this.work.size > 0) await Promise.allSettled(this.work);
  }

  /** Backs up now. It throws if there is no target or a run is under way; a run that fails is a result. */
  async run(): Promise<BackupResult> {
    return (await this.begin('manual')).result;
  }

  /** As `run`, but resolves as soon as the run has begun. */
  begin(trigger: Trigger): Promise<{ result: Promise<BackupResult> }> {
    const begun = this.runs.begin(trigger, this.stopping.signal);
    this.track(begun.then(({ result }) => result));
    return begun;
  }

  /** Does what is due by the clock. `start` has this called every few seconds. */
  async tick(trigger: Trigger = 'scheduled'): Promise<void> {
    try {
      const now = this.now();
      if (Math.abs(now.getTime() - this.lastRecovery) >= RECOVERY_INTERVAL) await this.recover();
      if (!this.isScheduled(this.runs.settings()) || this.stopping.signal.aborted) return;
      const { next_run_at: due } = this.runs.store.read();
      if (due === undefined || isImplausible(new Date(due), now)) return await this.planNext();
      if (new Date(due) > now) return;
      await this.begin(trigger);
      await this.planNext();
    } catch (error) {
      // A run that is due while another is under way stays due.
      if (hasCode(error, 'backup_running') || messageOf(error) === this.lastComplaint) return;
      this.surroundings.log.error((this.lastComplaint = messageOf(error)));
    }
  }

  status(): Promise<BackupStatus> {
    return statusOf(this.config, this.runs, this.now());
  }

  /** Settings that are not given stay as they are. */
  changeSettings(changes: Partial<Settings>): Promise<void> {
    return this.runs.store.update((state) => {
      const before = this.runs.settings(state);
      const parsed = settingsSchema.safeParse({ ...before, ...changes });
      if (!parsed.success) throw errors.settings_invalid(describeIssues(parsed.error));
      const settings = parsed.data;
      const movesNextRun = settings.enabled !== before.enabled || settings.time !== before.time;
      return { settings, ...(movesNextRun && this.planOf({ ...state, settings })) };
    });
  }

  private async recover(): Promise<void> {
    this.lastRecovery = this.now().getTime();
    const recovered = this.runs.recover().catch((error: unknown) => {
      if (!hasCode(error, 'backup_running')) throw error;
    });
    this.track(recovered);
    await recovered;
  }

  private async planNext(): Promise<void> {
    const { store } = this.runs;
    const known = store.read();
    if (this.planOf(known).next_run_at === known.next_run_at) return;
    const saved = store.update((state) => this.planOf(state));
    this.track(saved);
    await saved;
  }

  private planOf(state: State): Pick<State, 'next_run_at' | 'scheduled_since'> {
    const settings = this.runs.settings(state);
    if (!this.isScheduled(settings)) return { next_run_at: undefined, scheduled_since: undefined };
    const now = this.now();
    return {
      next_run_at: nextRunAfter(now, settings.time).toISOString(),
      scheduled_since: state.scheduled_since ?? now.toISOString(),
    };
  }

  private isScheduled({ enabled }: Settings): boolean {
    return this.config.target !== undefined && enabled;
  }

  private track(work: Promise<unknown>): void {
    const forget = (): boolean => this.work.delete(work);
    this.work.add(work);
    work.then(forget, forget);
  }

  private now(): Date {
    return this.surroundings.clock.now();
  }
}
