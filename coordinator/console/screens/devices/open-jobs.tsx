import { useEffect, useRef, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import { refreshAll } from '../../api/queries.js';
import type { Device, Job } from '../../api/types.js';
import { StateBadge } from '../../ui/badge.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { CancelButton, JOB_KINDS, JobProgress } from '../jobs/job-progress.js';

/** A device's pending and running jobs. Nothing while there are none. */
export function OpenJobs({ device }: { device: Device }): ReactNode {
  const jobs = api.useQuery(
    'get',
    '/api/jobs',
    { params: { query: { device_id: device.id, state: 'open' } } },
    { refetchInterval: ({ state }) => (state.data?.items.length ? PACE.busy : PACE.usual) },
  ).data?.items;

  // The rest of the page is asked for less often, and would go on showing what a job has just changed.
  const standing = jobs?.map(({ id, state }) => id + state).join();
  const shown = useRef(standing);
  useEffect(() => {
    if (shown.current !== undefined && shown.current !== standing) refreshAll();
    shown.current = standing;
  }, [standing]);

  if (!jobs?.length) return null;
  return (
    <Card>
      {jobs.toReversed().map((job) => (
        <div
          key={job.id}
          className="stack tight"
          role="group"
          aria-label={`${JOB_KINDS[job.kind]}, ${job.state}`}
        >
          <div className="card-header">
            <div className="row">
              <Link to={`/devices/${device.id}?job=${job.id}`}>{JOB_KINDS[job.kind]}</Link>
              <StateBadge state={job.state} />
            </div>
            <CancelButton job={job} />
          </div>
          <JobProgress job={job} waitsFor={obstacleTo(job, jobs, device)} />
        </div>
      ))}
    </Card>
  );
}

function obstacleTo(job: Job, open: Job[], { agent_id, online }: Device): string | undefined {
  if (!agent_id) return 'an agent to be enrolled';
  if (!online) return 'the agent to come online';
  return open.some(({ kind, state }) => kind === job.kind && state === 'running')
    ? `the running ${job.kind}`
    : undefined;
}
