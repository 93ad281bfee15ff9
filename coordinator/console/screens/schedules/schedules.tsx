import { keepPreviousData } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Device } from '../../api/types.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { DialogButton } from '../../ui/dialog.js';
import { SearchField, useSettled } from '../../ui/fields.js';
import { NONE } from '../../ui/format.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age, Time } from '../../ui/time.js';
import { DeviceName } from '../devices/device-name.js';
import { ScheduleForm } from './device-schedule.js';
import { formatHours, toleranceSourceOf } from './hours.js';
import { LoadCard } from './load-card.js';
import { ScheduleEditor } from './schedule-editor.js';

export default function Schedules(): ReactNode {
  const tenant = useTenant();
  const mayManage = useMay('device:manage');
  const [search, setSearch] = useSearchParam('search');
  const paging = usePaging({ tenant, sort: 'name', search: useSettled(search?.trim() || undefined) });
  const devices = api.useQuery(
    'get',
    '/api/devices',
    { params: { query: paging.query } },
    { placeholderData: keepPreviousData },
  );
  const trial = (
    <DialogButton label="Try an expression" title="Try an expression" wide>
      {() => <Trial tenant={tenant} />}
    </DialogButton>
  );
  return (
    <Page title="Schedules" actions={trial}>
      <LoadCard tenant={tenant} />
      <div className="toolbar">
        <SearchField label="Search devices" value={search} onChange={setSearch} />
      </div>
      <Card>
        <PagedTable
          label="Schedules"
          query={devices}
          paging={paging}
          empty={<Empty title={search ? 'No device matches' : 'No devices yet'} />}
          columns={[
            { header: 'Device', cell: (device) => <DeviceName {...device} /> },
            { header: 'Schedule', cell: (device) => <Expression {...device} /> },
            {
              header: 'Cadence',
              minor: true,
              cell: (one) => (one.schedule ? formatHours(one.cadence_hours) : NONE),
            },
            {
              header: 'Tolerance',
              minor: true,
              cell: (one) => (
                <>
                  {formatHours(one.tolerance_hours)} <small>{toleranceSourceOf(one)}</small>
                </>
              ),
            },
            {
              header: 'Next run',
              minor: true,
              cell: ({ next_due_at: next }) => (
                <>
                  <Age of={next} />{' '}
                  <small>
                    <Time of={next} absent="" />
                  </small>
                </>
              ),
            },
            mayManage && {
              header: 'Edit',
              hideHeader: true,
              align: 'end',
              cell: (device) => (
                <DialogButton
                  label="Edit"
                  aria-label={`Edit the schedule of ${device.name}`}
                  title={`Schedule of ${device.name}`}
                  wide
                >
                  {(close) => <ScheduleForm device={device} close={close} />}
                </DialogButton>
              ),
            },
          ]}
        />
      </Card>
    </Page>
  );
}

function Expression({ schedule, schedule_description, inherited }: Device): ReactNode {
  if (schedule === null) return 'On demand';
  return (
    <>
      <code>{schedule}</code>
      <small>
        {schedule_description}
        {inherited.includes('schedule') && ', from its profile'}
      </small>
    </>
  );
}

function Trial({ tenant }: { tenant: string | undefined }): ReactNode {
  const [schedule, setSchedule] = useState<string | null>('0 2 * * *');
  return <ScheduleEditor tenant={tenant} value={schedule} onChange={setSchedule} />;
}
