import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import type { Job } from '../../api/types.js';
import { formatBytes } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { CursorPager, usePaging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';

const SHOWN = 5;

export function RunningJobs({ tenant }: { tenant: string | undefined }): ReactNode {
  const paging = usePaging({ tenant, state: 'running' }, SHOWN);
  const jobs = api.useQuery(
    'get',
    '/api/jobs',
    { params: { query: paging.query } },
    { refetchInterval: ({ state }) => (state.data?.items.length ? PACE.busy : PACE.usual) },
  );
  return (
    <Card title="Running now">
      <Loaded query={jobs}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title={paging.trail.length === 0 ? 'No job is running' : 'These have ended'} />
          ) : (
            <ul className="entries">
              {items.map((job) => (
                <RunningJob key={job.id} job={job} named={!tenant} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <CursorPager paging={paging} next={jobs.data?.next} />
    </Card>
  );
}

function RunningJob({ job, named }: { job: Job; named: boolean }): ReactNode {
  const { bytes_done = 0, bytes_total = 0 } = job.progress ?? {};
  return (
    <li className="concern">
      <span>
        <Link to={`/devices/${job.device_id}`}>{job.device_name}</Link>{' '}
        {named && <small>{job.tenant_name}</small>}
      </span>
      <small>
        {job.progress && formatBytes(bytes_done)}
        {bytes_total > 0 && ` of ${formatBytes(bytes_total)}`}
      </small>
      {bytes_total > 0 && (
        <progress aria-label={`Progress of ${job.device_name}`} value={bytes_done} max={bytes_total} />
      )}
      <p>
        {job.kind === 'backup' ? 'Backup' : 'Restore'}
        {job.progress?.source && ` of ${job.progress.source}`}, started <Age of={job.started_at} />
      </p>
    </li>
  );
}
