import { keepPreviousData } from '@tanstack/react-query';
import { X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import { useSearchParam } from '../../layout/address.js';
import { StateBadge } from '../../ui/badge.js';
import { Button } from '../../ui/button.js';
import { Dialog } from '../../ui/dialog.js';
import { formatBytes, formatCount, formatTime, NONE, VIEWER_ZONE } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { durationOf, JobDetails } from '../jobs/job-details.js';
import { JOB_KINDS } from '../jobs/job-progress.js';
import { Calendar, type Day } from './calendar.js';

const DAYS = 371;
const SHOWN = 10;

/** A year of backups, and the jobs of one day or of all. The job named by `?job=` is open. */
export function RunsCard({ id }: { id: string }): ReactNode {
  const [day, setDay] = useState<Day>();
  const [job, setJob] = useSearchParam('job');
  const request = { params: { path: { id }, query: { days: DAYS, zone: VIEWER_ZONE } } };
  const calendar = api.useQuery('get', '/api/devices/{id}/calendar', request, { refetchInterval: PACE.slow });
  const paging = usePaging({ device_id: id, since: day?.start, before: day?.end }, SHOWN);
  const jobs = api.useQuery(
    'get',
    '/api/jobs',
    { params: { query: paging.query } },
    { placeholderData: keepPreviousData },
  );
  const allDays = day && (
    <Button onPress={() => setDay(undefined)}>
      Only {formatTime(day.date, 'UTC', 'date')} <X />
    </Button>
  );
  return (
    <Card title="Runs" actions={allDays}>
      <Loaded query={calendar}>{(year) => <Calendar {...year} chosen={day} onChoose={setDay} />}</Loaded>
      <PagedTable
        label="Runs"
        query={jobs}
        paging={paging}
        empty={<Empty title={day ? 'No run ended on that day' : 'Nothing has run yet'} />}
        columns={[
          {
            header: 'Run',
            cell: (run) => (
              <>
                <Link to={`/devices/${id}?job=${run.id}`} replace preventScrollReset>
                  <Time of={run.started_at ?? run.queued_at} />
                </Link>
                {run.kind !== 'backup' && <small>{JOB_KINDS[run.kind]}</small>}
              </>
            ),
          },
          {
            header: 'Result',
            cell: ({ state, error, warnings }) => (
              <>
                <StateBadge state={state} />
                {error && <small className="clipped">{error}</small>}
                {warnings.length > 0 && <small>{formatCount(warnings.length, 'warning')}</small>}
              </>
            ),
          },
          { header: 'Took', align: 'end', minor: true, cell: (run) => durationOf(run) ?? NONE },
          {
            header: 'Transferred',
            align: 'end',
            minor: true,
            cell: (run) => formatBytes(run.bytes_transferred),
          },
          { header: 'Stored', align: 'end', minor: true, cell: (run) => formatBytes(run.bytes_stored) },
        ]}
      />
      {job && (
        <Dialog title="Run" wide onClose={() => setJob(null)}>
          <JobDetails id={job} />
        </Dialog>
      )}
    </Card>
  );
}
