import type { Job, JobResult, Lease, LogLine, Progress } from '../../shared/generated/bkp/v1/job.js';
import type { WorkingCopy } from '../../shared/generated/bkp/v1/link.js';

// What the agent and a job's process say to each other. It goes over their private channel, since
// a command line is public and a source's settings may hold secrets.

export interface Attempt {
  lease: Lease;
  work: NonNullable<Job['work']>;
}

/** The one message to the process. Without an attempt, it only resumes the source in `journalFile`. */
export interface Task {
  folder: string;
  attempt?: Attempt;
  journalFile?: string;
}

export type Report =
  | { kind: 'progress'; progress: Progress }
  | { kind: 'log'; line: LogLine }
  | { kind: 'measured'; workingCopy: WorkingCopy }
  /** A source's backup begins. If the process dies, that source is to blame, and `soFar` is not lost. */
  | { kind: 'turn'; source: string; soFar: JobResult }
  | { kind: 'result'; result: JobResult };
