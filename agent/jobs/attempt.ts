import { JobResult, type LogLine, type Progress } from '../../shared/generated/bkp/v1/job.js';
import type { WorkingCopy } from '../../shared/generated/bkp/v1/link.js';
import { MAX_RESULT_MESSAGES } from '../../shared/protocol.js';
import { agentErrors } from '../errors.js';
import { failureOf } from './failure.js';
import type { Attempt, Report } from './messages.js';

export interface AttemptSurroundings {
  signal: AbortSignal;
  /** Runs the attempt in a new process, and says how that ended. */
  inProcess(attempt: Attempt, onReport: (report: Report) => void): Promise<string>;
  resumePaused(): Promise<void>;
  onProgress(progress: Progress): void;
  onLog(line: LogLine): void;
  onMeasured(workingCopy: WorkingCopy): void;
  /** Sources whose last run had to be stopped, as when it hung until the lease was lost. */
  stalled: Set<string>;
}

/**
 * Runs an attempt to its result, or to none if it is stopped. A source that crashes or hangs
 * its process fails alone: a new process takes on the sources after it.
 */
export async function runAttempt(
  { lease, work }: Attempt,
  around: AttemptSurroundings,
): Promise<JobResult | undefined> {
  const { signal, stalled } = around;
  // Those that stalled go last, or they would starve the others in every attempt.
  const rank = ({ name }: { name: string }): number => Number(stalled.has(name));
  let sources = work.$case === 'backup' ? work.backup.sources.toSorted((a, b) => rank(a) - rank(b)) : [];
  let total = JobResult.create({ lease });
  let steps = 0;

  for (;;) {
    const stepsBefore = steps;
    const heard: { source: string; soFar?: JobResult; result?: JobResult } = { source: '' };
    const part = work.$case === 'backup' ? { ...work, backup: { ...work.backup, sources } } : work;
    const ending = await around.inProcess({ lease, work: part }, (report) => {
      if (report.kind === 'result') heard.result = report.result;
      else if (report.kind === 'log') around.onLog(report.line);
      else if (report.kind === 'measured') around.onMeasured(report.workingCopy);
      else if (report.kind === 'turn') Object.assign(heard, { source: report.source, soFar: report.soFar });
      else around.onProgress({ ...report.progress, steps: (steps = stepsBefore + report.progress.steps) });
    });

    const reached = sources.findIndex(({ name }) => name === heard.source);
    for (const { name } of sources.slice(0, reached + 1)) stalled.delete(name);
    if (heard.result) return joined(total, heard.result);
    if (signal.aborted) return void (reached >= 0 && stalled.add(heard.source));

    total = joined(total, heard.soFar ?? JobResult.create({ lease }));
    total.failures.push({ ...failureOf(heard.source, agentErrors.job_crashed(ending)), permanent: false });
    sources = reached < 0 ? [] : sources.slice(reached + 1);
    if (sources.length === 0) return total;
    await around.resumePaused();
  }
}

function joined(earlier: JobResult, later: JobResult): JobResult {
  return {
    ...later,
    failures: [...earlier.failures, ...later.failures].slice(0, MAX_RESULT_MESSAGES),
    warnings: [...earlier.warnings, ...later.warnings].slice(0, MAX_RESULT_MESSAGES),
    leftOut: [...earlier.leftOut, ...later.leftOut].slice(0, MAX_RESULT_MESSAGES),
  };
}
