import pLimit from 'p-limit';
import { PauseJournal } from '../../plugins/runner/journal.js';
import { removeScratch } from '../../plugins/runner/scratch.js';
import { messageOf } from '../../shared/coded-error.js';
import { Progress, type AttemptLog, type JobResult, type Lease } from '../../shared/generated/bkp/v1/job.js';
import type { WorkingCopy } from '../../shared/generated/bkp/v1/link.js';
import { retry } from '../../shared/retry.js';
import { agentErrors } from '../errors.js';
import { journalFolderOf, scratchFolderOf } from '../state/folder.js';
import { runAttempt } from './attempt.js';
import { runInChild } from './child.js';
import { STOP_GRACE } from './grace.js';
import { sameLease } from './lease.js';
import { Logbook, logLine } from './logbook.js';
import type { Attempt, Report, Task } from './messages.js';

const PROGRAM = new URL('./process.js', import.meta.url);

export interface RunningAttempt extends Attempt {
  progress: Progress;
  stop: AbortController;
}

export interface SupervisorListener {
  onProgress(progress: Progress): void;
  onLog(log: AttemptLog): void;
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
  private readonly stalled = new Set<string>();
  private resuming = false;

  constructor(
    private readonly folder: string,
    private readonly lock: number,
    private readonly listener: SupervisorListener,
  ) {
    for (const kind of ['backup', 'restore'] as const) void this.lanes[kind](() => this.clearScratch(kind));
  }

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
    const { signal } = attempt.stop;
    const logbook = new Logbook(attempt.lease, (log) => this.listener.onLog(log));
    const result = await runAttempt(attempt, {
      signal,
      stalled: this.stalled,
      inProcess: (part, onReport) => this.inProcess({ attempt: part }, signal, onReport),
      resumePaused: () => this.resumeOnce(signal).catch(() => undefined),
      onProgress: (progress) => this.listener.onProgress((attempt.progress = progress)),
      onLog: (line) => logbook.add(line),
      onMeasured: (workingCopy) => this.listener.onMeasured(workingCopy),
    });
    if (result) return { ...result, log: logbook.take() };
    logbook.add(logLine('warn', '', 'The attempt was stopped.'));
    this.listener.onLog(logbook.take());
    return undefined;
  }

  private async resumeOnce(signal: AbortSignal): Promise<void> {
    const journal = new PauseJournal(journalFolderOf(this.folder));
    // A process for each, so that one plugin's crash does not keep another's source paused.
    for (const { path } of journal.files()) await this.inProcess({ journalFile: path }, signal);
    if (journal.files().length > 0) throw agentErrors.sources_paused();
  }

  private async inProcess(
    task: Omit<Task, 'folder'>,
    signal: AbortSignal,
    onReport?: (report: Report) => void,
  ): Promise<string> {
    const { folder, lock } = this;
    const ending = await runInChild(PROGRAM, { ...task, folder }, { lock, signal, onReport }).catch(
      messageOf,
    );
    await this.clearScratch(task.attempt?.work.$case ?? 'backup');
    return ending;
  }

  /** After a crash it may hold a password or a whole dump. If this fails, the next run says why. */
  private clearScratch(kind: Attempt['work']['$case']): Promise<void> {
    return removeScratch(scratchFolderOf(this.folder, kind)).catch(() => undefined);
  }
}
