import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { PACE } from '../../api/pace.js';
import type { Job } from '../../api/types.js';
import { StateBadge, type Tone } from '../../ui/badge.js';
import { formatBytes, formatNumber, formatSpan } from '../../ui/format.js';
import { Facts } from '../../ui/page.js';
import { Loaded, Notice } from '../../ui/states.js';
import { Time } from '../../ui/time.js';
import { SnapshotLink } from '../restore/snapshot-link.js';
import { JobLog } from './job-log.js';
import { CancelButton, isOpen, JOB_KINDS, JobProgress } from './job-progress.js';
import './jobs.css';

export function durationOf({ started_at, finished_at }: Job): string | undefined {
  return started_at && finished_at ? formatSpan(Date.parse(finished_at) - Date.parse(started_at)) : undefined;
}

/** All that is known of a job, kept up to date until it ends. */
export function JobDetails({ id }: { id: string }): ReactNode {
  const mayReadLog = useMay('files:read');
  const query = api.useQuery(
    'get',
    '/api/jobs/{id}',
    { params: { path: { id } } },
    { refetchInterval: ({ state }) => (state.data && isOpen(state.data) ? PACE.busy : PACE.slow) },
  );
  return (
    <Loaded query={query}>
      {(job) => (
        <>
          <div className="row">
            <StateBadge state={job.state} />
            <span>
              {JOB_KINDS[job.kind]} on {job.device_name}
            </span>
            <CancelButton job={job} />
          </div>
          {isOpen(job) && <JobProgress job={job} />}
          <Messages tone="bad" title="Errors" lines={job.error?.split('\n') ?? []} />
          <Messages tone="warning" title="Warnings" lines={job.warnings} />
          <JobFacts job={job} />
          <Messages tone="neutral" title="Left out on purpose" lines={job.left_out} />
          {mayReadLog && job.attempts > 0 && <JobLog key={`${job.state} ${job.attempts}`} job={job} />}
        </>
      )}
    </Loaded>
  );
}

function Messages({ tone, title, lines }: { tone: Tone; title: string; lines: string[] }): ReactNode {
  if (lines.length === 0) return null;
  return (
    <Notice tone={tone}>
      <strong>{title}</strong>
      {lines.map((line, place) => (
        <p key={place}>{line}</p>
      ))}
    </Notice>
  );
}

function JobFacts({ job }: { job: Job }): ReactNode {
  const { restore, snapshots } = job;
  const bytes = (count: number | null, meaning: string): ReactNode =>
    count !== null && (
      <>
        {formatBytes(count)} <span className="muted">{meaning}</span>
      </>
    );
  return (
    <Facts
      of={{
        Queued: <Time of={job.queued_at} />,
        Ended: job.finished_at !== null && <Time of={job.finished_at} />,
        Took: durationOf(job),
        Attempts: job.attempts > 1 && job.attempts,
        Files: job.files !== null && formatNumber(job.files),
        Size: bytes(job.bytes_total, restore ? 'written' : 'in the sources'),
        Transferred: bytes(job.bytes_transferred, 'new and changed, before deduplication'),
        Stored: bytes(job.bytes_stored, 'added to storage'),
        Snapshots:
          snapshots.length > 0 &&
          snapshots.map(({ id, source, complete }) => (
            <p key={id}>
              <SnapshotLink device={job.device_id} snapshot={id} /> {source} {!complete && '(incomplete)'}
            </p>
          )),
        'From snapshot': restore !== null && (
          <SnapshotLink device={restore.from_device_id} snapshot={restore.snapshot_id} />
        ),
        'Restored to': job.restored_to !== null && <code>{job.restored_to}</code>,
      }}
    />
  );
}
