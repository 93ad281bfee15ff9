import { SECOND } from '../../shared/clock.js';
import { JobResult, Progress, type Lease } from '../../shared/generated/bkp/v1/job.js';
import { MAX_RESULT_MESSAGES, type LogLevel } from '../../shared/protocol.js';
import { failureOf, shortened } from './failure.js';
import { logLine } from './logbook.js';
import type { Report } from './messages.js';

const PROGRESS_INTERVAL = SECOND;

/** Gathers an attempt's progress and result in its process, and passes them to the agent. */
export class Reporter {
  readonly result: JobResult;
  private readonly progress: Progress;
  private sentSteps = 0;

  constructor(
    lease: Lease | undefined,
    readonly send: (report: Report) => void,
  ) {
    this.result = JobResult.create({ lease });
    this.progress = Progress.create({ lease });
    setInterval(() => this.flush(), PROGRESS_INTERVAL).unref();
  }

  /** Something got done. Only this keeps the lease, so a job that hangs loses it. */
  advance(): void {
    this.progress.steps++;
  }

  enter(source: string, phase: string): void {
    const { progress } = this;
    this.advance();
    if (progress.source === source && progress.phase === phase) return;
    if (progress.source !== source) Object.assign(progress, { filesDone: 0, bytesDone: 0, bytesTotal: 0 });
    Object.assign(progress, { source, phase });
    this.log('info', source, `Step: ${phase}`);
    this.flush();
  }

  expect(bytesTotal: number): void {
    this.progress.bytesTotal = bytesTotal;
    this.advance();
  }

  count({ files, bytes }: { files: number; bytes: number }): void {
    if (files === this.progress.filesDone && bytes === this.progress.bytesDone) return;
    Object.assign(this.progress, { filesDone: files, bytesDone: bytes });
    this.advance();
  }

  log(level: LogLevel, source: string, message: string): void {
    this.send({ kind: 'log', line: logLine(level, source, message) });
  }

  warn(source: string, message: string): void {
    this.log('warn', source, message);
    addLine(this.result.warnings, source, message);
  }

  leaveOut(source: string, line: string): void {
    addLine(this.result.leftOut, source, line);
  }

  fail(source: string, error: unknown): void {
    const { failures } = this.result;
    const failure = failureOf(source, error);
    this.log('error', source, failure.message);
    if (failures.length < MAX_RESULT_MESSAGES) failures.push(failure);
  }

  private flush(): void {
    if (this.progress.steps === this.sentSteps) return;
    this.sentSteps = this.progress.steps;
    this.send({ kind: 'progress', progress: this.progress });
  }
}

function addLine(lines: string[], source: string, text: string): void {
  if (lines.length < MAX_RESULT_MESSAGES) lines.push(shortened(source ? `${source}: ${text}` : text));
}
