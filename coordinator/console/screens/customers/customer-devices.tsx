import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { Customer } from '../../api/types.js';
import { StateBadge } from '../../ui/badge.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';
import { Presence } from '../agents/presence.js';
import { devicesPath, StateSummary } from '../dashboard/state-summary.js';

const SHOWN = 5;

/** A customer's devices by state, and the worst of them. */
export function CustomerDevices({ customer }: { customer: Customer }): ReactNode {
  const { id: tenant, timezone: zone, retired_at } = customer;
  const counts = api.useQuery('get', '/api/devices/counts', { params: { query: { tenant } } });
  const paging = usePaging({ tenant, sort: 'state' }, SHOWN);
  const devices = api.useQuery('get', '/api/devices', { params: { query: paging.query } });
  const toDevices = (
    <Link className="button" to={devicesPath(tenant)}>
      Go to its devices
    </Link>
  );
  return (
    <Card>
      {counts.data?.total !== 0 && (
        <Loaded query={counts}>{(all) => <StateSummary counts={all} tenant={tenant} />}</Loaded>
      )}
      <PagedTable
        label="Devices, worst first"
        query={devices}
        paging={paging}
        empty={<Empty title={retired_at ? 'Its devices are retired' : 'No devices yet'} action={toDevices} />}
        columns={[
          { header: 'Device', cell: ({ id, name }) => <Link to={`/devices/${id}`}>{name}</Link> },
          { header: 'State', cell: ({ state }) => <StateBadge state={state} /> },
          {
            header: 'Last success',
            cell: (one) => <Age of={one.last_success_at} zone={zone} absent="Never" />,
          },
          {
            header: 'Next run',
            minor: true,
            cell: (one) => <Age of={one.next_due_at} zone={zone} absent="On demand" />,
          },
          {
            header: 'Agent',
            minor: true,
            cell: (one) => (one.agent_id ? <Presence online={one.online} /> : 'Not enrolled'),
          },
        ]}
      />
    </Card>
  );
}
