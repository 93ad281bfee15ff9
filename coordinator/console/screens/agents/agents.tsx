import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { DialogButton } from '../../ui/dialog.js';
import { SearchField, Select, useSettled } from '../../ui/fields.js';
import { formatBytes, NONE } from '../../ui/format.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';
import { DeviceName } from '../devices/device-name.js';
import { EnrolForm } from './enrolment.js';
import { Presence } from './presence.js';

const PRESENCES = { '': 'Online or not', true: 'Online', false: 'Offline' };

export default function Agents(): ReactNode {
  const tenant = useTenant();
  const [search, setSearch] = useSearchParam('search');
  const [presence, setPresence] = useSearchParam('online');
  const online = presence === 'true' || presence === 'false' ? presence : undefined;
  const paging = usePaging({ tenant, online, search: useSettled(search?.trim() || undefined) });
  const agents = api.useQuery(
    'get',
    '/api/agents',
    { params: { query: paging.query } },
    { placeholderData: keepPreviousData },
  );
  const enrol = useMay('device:manage') && (
    <DialogButton label="Enrol an agent" variant="primary" title="Enrol an agent" wide>
      {(close) => <EnrolForm tenant={tenant} close={close} />}
    </DialogButton>
  );
  return (
    <Page
      title="Agents"
      description="A working copy is what a device’s sources hold now, not what its backups occupy."
      actions={enrol}
    >
      <div className="toolbar">
        <SearchField label="Search by device" value={search} onChange={setSearch} />
        <Select label="Presence" hideLabel options={PRESENCES} value={online ?? ''} onChange={setPresence} />
      </div>
      <Card>
        <PagedTable
          label="Agents"
          query={agents}
          paging={paging}
          empty={<Empty title={(search ?? online) ? 'No agent matches' : 'No agent is enrolled'} />}
          columns={[
            {
              header: 'Agent of',
              cell: (agent) => <DeviceName {...agent} name={agent.device_name} under="/agents" />,
            },
            { header: 'Presence', cell: (agent) => <Presence {...agent} /> },
            {
              header: 'Host',
              minor: true,
              cell: ({ hostname, platform }) => (
                <>
                  {hostname} <small>{platform}</small>
                </>
              ),
            },
            { header: 'Version', minor: true, cell: ({ version }) => version ?? NONE },
            {
              header: 'Last heartbeat',
              minor: true,
              cell: (agent) => <Age of={agent.last_heartbeat_at} absent="Never" />,
            },
            {
              header: 'Working copy',
              align: 'end',
              minor: true,
              cell: (agent) => formatBytes(agent.working_copy_bytes),
            },
          ]}
        />
      </Card>
    </Page>
  );
}
