import { z } from 'zod';
import type { Figures } from '../../../shared/repository/snapshots.js';
import type { Context } from '../../context.js';
import { describeFailure, JOB_KINDS, JOB_STATES, storedCommits, type Job } from '../../jobs/job.js';
import { isoOrNull, timeField } from '../route.js';
import { namesOf, namesView, type Names } from './names.js';

const figure = z.number().nullable();

export const jobView = z.object({
  id: z.string(),
  tenant: z.string(),
  device_id: z.string(),
  ...namesView.shape,
  kind: z.enum(JOB_KINDS),
  state: z.enum(JOB_STATES),
  attempts: z.int(),
  not_before: timeField.nullable().describe('For a pending job that waits to be tried again: from when'),
  queued_at: timeField,
  due_at: timeField.nullable(),
  started_at: timeField.nullable(),
  finished_at: timeField.nullable(),
  error: z.string().nullable(),
  error_code: z.string().nullable(),
  warnings: z.array(z.string()),
  left_out: z.array(z.string()).describe('What sources such as data-folder left out on purpose'),
  progress: z
    .object({
      source: z.string(),
      phase: z.string(),
      files_done: z.number(),
      bytes_done: z.number(),
      bytes_total: z.number(),
    })
    .nullable(),
  files: figure,
  bytes_total: figure,
  bytes_transferred: figure,
  bytes_stored: figure,
  snapshots: z.array(z.object({ id: z.string(), source: z.string(), complete: z.boolean() })),
  restore: z
    .object({
      from_device_id: z.string(),
      snapshot_id: z.string(),
      include: z.array(z.string()),
      target: z.string().nullable(),
      overwrite: z.boolean(),
      live: z.boolean(),
      in_place: z.boolean(),
    })
    .nullable(),
  restored_to: z.string().nullable(),
});

export type JobView = z.infer<typeof jobView>;

export async function describeJobs(context: Context, jobs: Job[]): Promise<JobView[]> {
  const names = await namesOf(context, jobs);
  return jobs.map((job) => viewOf(job, names(job)));
}

export async function describeJob(context: Context, job: Job): Promise<JobView> {
  return (await describeJobs(context, [job]))[0] as JobView;
}

function viewOf(job: Job, names: Names): JobView {
  const commits = storedCommits(job);
  const total = (name: keyof Figures): number | null =>
    commits.length === 0 ? null : commits.reduce((sum, { figures }) => sum + figures[name], 0);
  const failures = job.failures ?? [];
  const messages = failures.map(describeFailure);

  return {
    id: job._id,
    tenant: job.tenant_id,
    device_id: job.device_id,
    ...names,
    kind: job.kind,
    state: job.state,
    attempts: job.attempts,
    not_before: job.state === 'pending' && job.attempts > 0 ? job.not_before.toISOString() : null,
    queued_at: job.queued_at.toISOString(),
    due_at: isoOrNull(job.due_at),
    started_at: isoOrNull(job.started_at),
    finished_at: isoOrNull(job.finished_at),
    error: messages.length > 0 ? messages.join('\n') : null,
    error_code: failures[0]?.code ?? null,
    warnings: job.warnings ?? [],
    left_out: job.left_out ?? [],
    progress: job.progress ?? null,
    files: job.restored?.files ?? total('files'),
    bytes_total: job.restored?.bytes ?? total('bytesTotal'),
    bytes_transferred: total('bytesTransferred'),
    bytes_stored: total('bytesStored'),
    snapshots: commits.map(({ snapshot_id, source, complete }) => ({ id: snapshot_id, source, complete })),
    restore: job.restore ?? null,
    restored_to: job.restored?.to ?? null,
  };
}
