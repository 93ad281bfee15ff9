import { keepPreviousData } from '@tanstack/react-query';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay, useMe } from '../../api/me.js';
import type { Profile } from '../../api/types.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { DialogButton } from '../../ui/dialog.js';
import { SearchField, useSettled } from '../../ui/fields.js';
import { formatNumber, NONE } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card, Page } from '../../ui/page.js';
import { formatRetention } from '../../ui/retention.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging, type Column } from '../../ui/table.js';
import { NewProfileForm } from './new-profile.js';

export default function Profiles(): ReactNode {
  const tenant = useTenant();
  const isConfined = useMe().tenant !== null;
  const [typed, setTyped] = useSearchParam('search');
  const search = useSettled(typed?.trim() || undefined);
  const paging = usePaging({ tenant, usable: 'true', search });
  const request = { params: { query: paging.query } };
  const profiles = api.useQuery('get', '/api/profiles', request, { placeholderData: keepPreviousData });
  const add = useMay('device:manage') && (
    <DialogButton
      title="Add a profile"
      variant="primary"
      label={
        <>
          <Plus /> Add a profile
        </>
      }
    >
      {(close) => <NewProfileForm close={close} />}
    </DialogButton>
  );
  return (
    <Page
      title="Profiles"
      description="A device takes from its profile whatever it does not set itself."
      actions={add}
    >
      <div className="toolbar">
        <SearchField label="Search profiles" value={typed} onChange={setTyped} />
      </div>
      <Card>
        <PagedTable
          label="Profiles"
          query={profiles}
          paging={paging}
          columns={columnsFor(isConfined)}
          empty={
            search ? (
              <Empty title="No profile matches" />
            ) : (
              <Empty title="No profiles yet">
                With one, many devices share a schedule, sources and retention.
              </Empty>
            )
          }
        />
      </Card>
    </Page>
  );
}

function columnsFor(isConfined: boolean): (Column<Profile> | false)[] {
  return [
    { header: 'Profile', cell: ({ id, name }) => <Link to={`/profiles/${id}`}>{name}</Link> },
    !isConfined && { header: 'For', cell: ({ tenant_name }) => tenant_name ?? 'Every customer' },
    { header: 'Schedule', minor: true, cell: ({ schedule_description }) => schedule_description },
    {
      header: 'Sources',
      minor: true,
      cell: ({ sources }) => sources.map(({ name }) => name).join(', ') || NONE,
    },
    {
      header: 'Retention',
      minor: true,
      cell: ({ retention }) => (retention ? formatRetention(retention) : 'The customer’s'),
    },
    {
      header: 'Devices',
      align: 'end',
      cell: ({ id, devices }) => <Link to={`/devices?profile=${id}`}>{formatNumber(devices)}</Link>,
    },
  ];
}
