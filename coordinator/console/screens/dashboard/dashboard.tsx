import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useTenant } from '../../layout/address.js';
import { StateBadge } from '../../ui/badge.js';
import { asSentence } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';

export default function Dashboard(): ReactNode {
  const paging = usePaging({ tenant: useTenant(), sort: 'state' });
  const devices = api.useQuery('get', '/api/devices', { params: { query: paging.query } });
  return (
    <Page title="Dashboard">
      <Card title="Devices, worst first">
        <PagedTable
          label="Devices"
          query={devices}
          paging={paging}
          empty={<Empty title="No devices yet" />}
          columns={[
            { header: 'Device', cell: ({ id, name }) => <Link to={`/devices/${id}`}>{name}</Link> },
            { header: 'State', cell: ({ state }) => <StateBadge state={state} /> },
            { header: 'Why', minor: true, cell: ({ explanation }) => asSentence(explanation) },
            { header: 'Last success', cell: (device) => <Age of={device.last_success_at} absent="Never" /> },
          ]}
        />
      </Card>
    </Page>
  );
}
