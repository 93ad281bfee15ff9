import pLimit from 'p-limit';
import { PauseJournal } from '../../plugins/runner/journal.js';
import { messageOf } from '../../shared/coded-error.js';
import { JobResult, Progress, type Lease } from '../../shared/generated/bkp/v1/job.js';
import type { WorkingCopy } from '../../shared/generated/bkp/v1/link.js';
import { retry } from '../../shared/retry.js';
import { agentErrors } from '../errors.js';
import { journalFolderOf } from '../state/folder.js';
import { runInChild } from './child.js';
import { failureOf } from './failure.js';
import { STOP_GRACE } from './grace.js';
import { sameLease } from './lease.js';
import type { Attempt, Report } from './messages.js';

export interface RunningAttempt extends Attempt {
  progress: Progress;
  stop: AbortController;
}

export interface SupervisorListener {
  onProgress(progress: Progress): void;
  onMeasured(workingCopy: WorkingCopy): void;
  /** There is no result if the attempt was stopped. */
  onEnded(attempt: Attempt, result: JobResult | undefined): void;
}

/** Runs one backup and one restore at a time, and sees to it that nothing stays paused. */
export class Supervisor {
  readonly attempts = new Set<RunningAttempt>();
  // Resuming shares the backups' lane, or it would undo the pause of one that is running.
  private readonly lanes = { backup: pLimit(1), restore: pLimit(1) };
  private readonly closing = new AbortController();
  private resuming = false;

  constructor(
    private readonly folder: string,
    private readonly lock: number,
    private readonly listener: SupervisorListener,
  ) {}

  start({ lease, work }: Attempt): void {
    // The coordinator sends another of a kind only when it has given up on the one before.
    for (const other of this.attempts) if (other.work.$case === work.$case) other.stop.abort();
    const attempt = { lease, work, progress: Progress.create({ lease }), stop: new AbortController() };
    this.attempts.add(attempt);
    void this.lanes[work.$case](async () => {
      const result = await this.run(attempt);
      this.attempts.delete(attempt);
      this.listener.onEnded(attempt, result);
      if (work.$case === 'backup') this.resumePaused();
    });
  }

  cancel(lease: Lease | undefined): void {
    for (const attempt of this.attempts) if (sameLease(attempt.lease, lease)) attempt.stop.abort();
  }

  /** Goes on, in the background, until the journal is empty. */
  resumePaused(): void {
    if (this.resuming) return;
    this.resuming = true;
    const { signal } = this.closing;
    const once = (): Promise<void> => this.lanes.backup(() => this.resumeOnce(signal));
    void retry(once, { patience: Infinity, signal })
      .catch(() => undefined)
      .finally(() => (this.resuming = false));
  }

  /** Stops every attempt. The coordinator queues their jobs again when the agent next says Hello. */
  async close(): Promise<void> {
    this.closing.abort();
    for (const attempt of this.attempts) attempt.stop.abort();
    await Promise.all([
      this.lanes.restore(() => undefined),
      // One last try, for a process that had to be killed.
      this.lanes.backup(() => this.resumeOnce(AbortSignal.timeout(STOP_GRACE)).catch(() => undefined)),
    ]);
  }

  private async run(attempt: RunningAttempt): Promise<JobResult | undefined> {
    const { lease, work, stop } = attempt;
    let result: JobResult | undefined;
    const onReport = (report: Report): void => {
      if (report.kind === 'result') result = report.result;
      else if (report.kind === 'measured') this.listener.onMeasured(report.workingCopy);
      else this.listener.onProgress((attempt.progress = report.progress));
    };
    const task = { folder: this.folder, attempt: { lease, work } };
    const ending = await runInChild(task, { lock: this.lock, signal: stop.signal, onReport }).catch(
      messageOf,
    );
    if (result || stop.signal.aborted) return result;
    return JobResult.create({ lease, failures: [failureOf('', agentErrors.job_crashed(ending))] });
  }

  private async resumeOnce(signal: AbortSignal): Promise<void> {
    const journal = new PauseJournal(journalFolderOf(this.folder));
    if (journal.files().length === 0) return;
    await runInChild({ folder: this.folder }, { lock: this.lock, signal }).catch(messageOf);
    if (journal.files().length > 0) throw agentErrors.sources_paused();
  }
}
