import { keepPreviousData } from '@tanstack/react-query';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Device } from '../../api/types.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { Badge, DEVICE_STATES, StateBadge } from '../../ui/badge.js';
import { DialogButton } from '../../ui/dialog.js';
import { SearchField, Select, useSettled } from '../../ui/fields.js';
import { formatNumber } from '../../ui/format.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Tabs } from '../../ui/tabs.js';
import { Age } from '../../ui/time.js';
import { Presence } from '../agents/presence.js';
import { DeviceName } from './device-name.js';
import { NewDeviceForm } from './new-device.js';
import { RetiredDevices } from './retired.js';

const STATES = Object.keys(DEVICE_STATES) as Device['state'][];
const ORDERS = { state: 'Worst first', name: 'By name', created: 'Oldest first' };

export default function Devices(): ReactNode {
  const add = useMay('device:manage') && (
    <DialogButton
      label={
        <>
          <Plus /> Add a device
        </>
      }
      variant="primary"
      title="Add a device"
    >
      {(close) => <NewDeviceForm close={close} />}
    </DialogButton>
  );
  return (
    <Page title="Devices" actions={add}>
      <Tabs
        label="Devices"
        tabs={[
          { id: 'active', label: 'In service', content: <ActiveDevices /> },
          { id: 'retired', label: 'Retired', content: <RetiredDevices /> },
        ]}
      />
    </Page>
  );
}

function ActiveDevices(): ReactNode {
  const tenant = useTenant();
  const [search, setSearch] = useSearchParam('search');
  const [shown, setShown] = useSearchParam('state');
  const [order, setOrder] = useSearchParam('sort');
  const [profile_id, setProfile] = useSearchParam('profile');
  const state = STATES.find((one) => one === shown);
  const acknowledged = shown === 'acknowledged' ? 'true' : undefined;
  const sort = order === 'name' || order === 'created' ? order : 'state';
  const paging = usePaging({
    tenant,
    search: useSettled(search?.trim() || undefined),
    state,
    acknowledged,
    sort,
    profile_id,
  });
  const devices = api.useQuery(
    'get',
    '/api/devices',
    { params: { query: paging.query } },
    { placeholderData: keepPreviousData },
  );
  const counts = api.useQuery('get', '/api/devices/counts', { params: { query: { tenant } } }).data;
  const counted = (label: string, count?: number): string =>
    count === undefined ? label : `${label} (${formatNumber(count)})`;
  const states = {
    '': counted('Any state', counts?.total),
    ...Object.fromEntries(STATES.map((one) => [one, counted(DEVICE_STATES[one].label, counts?.[one])])),
    acknowledged: counted('Acknowledged', counts?.acknowledged),
  };
  return (
    <>
      <div className="toolbar">
        <SearchField label="Search devices" value={search} onChange={setSearch} />
        <Select<string> label="State" hideLabel options={states} value={shown ?? ''} onChange={setShown} />
        <Select label="Order" hideLabel options={ORDERS} value={sort} onChange={setOrder} />
        {profile_id && (
          <Select<string>
            label="Profile"
            hideLabel
            options={{ [profile_id]: 'Of one profile', '': 'Any profile' }}
            value={profile_id}
            onChange={setProfile}
          />
        )}
      </div>
      <Card>
        <PagedTable
          label="Devices"
          query={devices}
          paging={paging}
          empty={
            (search ?? shown ?? profile_id) ? (
              <Empty title="No device matches" />
            ) : (
              <Empty title="No devices yet">A device is a machine to back up. Add one, or import many.</Empty>
            )
          }
          columns={[
            { header: 'Device', cell: (device) => <DeviceName {...device} /> },
            { header: 'State', cell: (device) => <Standing {...device} /> },
            {
              header: 'Last success',
              minor: true,
              cell: (one) => <Age of={one.last_success_at} absent="Never" />,
            },
            {
              header: 'Next run',
              minor: true,
              cell: (one) => <Age of={one.next_due_at} absent="On demand" />,
            },
            {
              header: 'Proven restorable',
              minor: true,
              cell: (one) => <Age of={one.proven_restorable_at} absent="Not yet" />,
            },
            {
              header: 'Agent',
              minor: true,
              cell: (one) => (one.agent_id ? <Presence online={one.online} /> : 'Not enrolled'),
            },
          ]}
        />
      </Card>
    </>
  );
}

function Standing({ state, acknowledgement, anomalies, damage, backups_held_at }: Device): ReactNode {
  return (
    <div className="row">
      <StateBadge state={state} />
      {damage && <Badge tone="bad">Damaged</Badge>}
      {anomalies.length > 0 && <Badge tone="bad">Anomaly</Badge>}
      {backups_held_at && <Badge tone="warning">Held</Badge>}
      {acknowledgement && <Badge>Acknowledged</Badge>}
    </div>
  );
}
