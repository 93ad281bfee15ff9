import { keepPreviousData } from '@tanstack/react-query';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay, useMe } from '../../api/me.js';
import type { Item } from '../../api/types.js';
import { useSearchParam } from '../../layout/address.js';
import { Badge, DEVICE_STATES } from '../../ui/badge.js';
import { DialogButton } from '../../ui/dialog.js';
import { SearchField, useSettled } from '../../ui/fields.js';
import { formatBytes, formatNumber, NONE } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging, type Column } from '../../ui/table.js';
import { Age } from '../../ui/time.js';
import { devicesPath, StateBar, STATES } from '../dashboard/state-summary.js';
import { NewCustomerForm } from './customer-form.js';

type Row = Item<'/api/tenants/overview'>;

const COLUMNS: Column<Row>[] = [
  {
    header: 'Customer',
    cell: ({ id, name, retired_at }) => (
      <>
        <Link to={`/customers/${id}`}>{name}</Link> {retired_at && <Badge>Retired</Badge>}
      </>
    ),
  },
  { header: 'Devices', align: 'end', cell: ({ devices }) => formatNumber(devices.total) },
  { header: 'States', minor: true, cell: ({ devices }) => <StateBar counts={devices} /> },
  { header: 'Problems', cell: (row) => <Problems of={row} /> },
  { header: 'Time zone', minor: true, cell: ({ timezone }) => timezone ?? NONE },
  { header: 'Occupied', align: 'end', minor: true, cell: ({ bytes }) => formatBytes(bytes) },
  { header: 'Sampled', minor: true, cell: ({ sampled_at }) => <Age of={sampled_at} absent="Not yet" /> },
];

export default function Customers(): ReactNode {
  const [typed, setTyped] = useSearchParam('search');
  const search = useSettled(typed?.trim() || undefined);
  const paging = usePaging({ search, sort: 'name' });
  const request = { params: { query: paging.query } };
  const customers = api.useQuery('get', '/api/tenants/overview', request, {
    placeholderData: keepPreviousData,
  });
  const isConfined = useMe().tenant !== null;
  const add = useMay('tenant:manage') && !isConfined && (
    <DialogButton
      title="Add a customer"
      variant="primary"
      label={
        <>
          <Plus /> Add a customer
        </>
      }
    >
      {(close) => <NewCustomerForm close={close} />}
    </DialogButton>
  );
  const empty = search ? (
    <Empty title="No customer matches" />
  ) : (
    <Empty title="No customers yet">
      Every device belongs to a customer. For your own machines, one is enough.
    </Empty>
  );
  return (
    <Page title="Customers" actions={add}>
      <div className="toolbar">
        <SearchField label="Search customers" value={typed} onChange={setTyped} />
      </div>
      <Card>
        <PagedTable label="Customers" query={customers} paging={paging} columns={COLUMNS} empty={empty} />
      </Card>
    </Page>
  );
}

function Problems({ of: { id, devices } }: { of: Row }): ReactNode {
  const found = STATES.filter((state) => state !== 'compliant' && devices[state] > 0);
  if (found.length === 0) return <span className="muted">None</span>;
  return (
    <div className="row">
      {found.map((state) => (
        <Link key={state} to={devicesPath(id, state)}>
          <Badge tone={DEVICE_STATES[state].tone}>
            {formatNumber(devices[state])} {DEVICE_STATES[state].label.toLowerCase()}
          </Badge>
        </Link>
      ))}
    </div>
  );
}
