import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { SearchField, useSettled } from '../../ui/fields.js';
import { Link } from '../../ui/link.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';
import { DeviceName } from '../devices/device-name.js';

export default function Restore(): ReactNode {
  const [search, setSearch] = useSearchParam('search');
  const paging = usePaging({
    tenant: useTenant(),
    sort: 'name',
    search: useSettled(search?.trim() || undefined),
  });
  const devices = api.useQuery(
    'get',
    '/api/devices',
    { params: { query: paging.query } },
    { placeholderData: keepPreviousData },
  );
  const description = (
    <>
      Choose the device whose files you need. <Link to="/devices?tab=retired">Retired devices</Link> keep
      theirs too.
    </>
  );
  return (
    <Page title="Restore" description={description}>
      <div className="toolbar">
        <SearchField label="Search devices" value={search} onChange={setSearch} />
      </div>
      <Card>
        <PagedTable
          label="Devices"
          query={devices}
          paging={paging}
          empty={<Empty title={search ? 'No device matches' : 'No devices yet'} />}
          columns={[
            { header: 'Device', cell: (device) => <DeviceName {...device} under="/restore" /> },
            {
              header: 'Sources',
              minor: true,
              cell: ({ sources }) => sources.map(({ name }) => name).join(', '),
            },
            { header: 'Last success', cell: (one) => <Age of={one.last_success_at} absent="Never" /> },
            {
              header: 'Proven restorable',
              minor: true,
              cell: (one) => <Age of={one.proven_restorable_at} absent="Not yet" />,
            },
          ]}
        />
      </Card>
    </Page>
  );
}
