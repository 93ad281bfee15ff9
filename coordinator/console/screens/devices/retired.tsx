import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Item } from '../../api/types.js';
import { useTenant } from '../../layout/address.js';
import { ActionButton } from '../../ui/action.js';
import { Badge } from '../../ui/badge.js';
import { DialogButton } from '../../ui/dialog.js';
import { Link } from '../../ui/link.js';
import { Card, Page } from '../../ui/page.js';
import { PurgeConfirmation } from '../../ui/purge-confirmation.js';
import { Empty, Notice } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age, Time } from '../../ui/time.js';
import { DeviceName } from './device-name.js';
import { RecoveryButton } from './recovery-key.js';
import { RepositoryCard } from './repository-card.js';
import { RunsCard } from './runs.js';

type Retired = Item<'/api/devices/retired'>;

export function RetiredDevices(): ReactNode {
  const paging = usePaging({ tenant: useTenant() });
  const devices = api.useQuery('get', '/api/devices/retired', { params: { query: paging.query } });
  return (
    <Card>
      <PagedTable
        label="Retired devices"
        query={devices}
        paging={paging}
        empty={
          <Empty title="No device is retired">
            A retired device backs up no more, and keeps its backups.
          </Empty>
        }
        columns={[
          { header: 'Device', cell: (device) => <DeviceName {...device} /> },
          { header: 'Retired', cell: ({ retired_at }) => <Age of={retired_at} /> },
          {
            header: 'Last success',
            minor: true,
            cell: (one) => <Age of={one.last_success_at} absent="Never" />,
          },
          {
            header: 'Backups',
            cell: ({ purged }) => (purged ? <Badge tone="warning">Purge ordered</Badge> : 'Kept'),
          },
        ]}
      />
    </Card>
  );
}

export function RetiredDevice({ device }: { device: Retired }): ReactNode {
  const { id, name, purged } = device;
  const request = { params: { path: { id } } };
  const mayPurge = useMay('retention:manage');
  const actions = (
    <>
      {useMay('files:read') && (
        <Link className="button" to={`/restore/${id}`}>
          Restore
        </Link>
      )}
      {useMay('key:disclose') && <RecoveryButton id={id} />}
      {useMay('device:manage') && !purged && (
        <ActionButton action={() => client.POST('/api/devices/{id}/reinstate', request)}>
          Reinstate
        </ActionButton>
      )}
      {mayPurge && purged && (
        <ActionButton action={() => client.DELETE('/api/devices/{id}/purge', request)}>
          Call off the purge
        </ActionButton>
      )}
      {mayPurge && !purged && (
        <DialogButton label="Purge" title={`Delete all backups of ${name}?`}>
          {(close) => <PurgeForm id={id} close={close} />}
        </DialogButton>
      )}
    </>
  );
  return (
    <Page
      title={name}
      parent={{ to: '/devices?tab=retired', label: 'Retired devices' }}
      badge={<Badge>Retired</Badge>}
      description={device.tenant_name}
      actions={actions}
    >
      <Notice tone={purged ? 'warning' : 'neutral'}>
        It was retired on <Time of={device.retired_at} style="date" />.{' '}
        {purged
          ? 'Its backups are deleted as their locks end.'
          : 'Its backups are kept, and count as occupied storage.'}
      </Notice>
      <RepositoryCard id={id} />
      <RunsCard id={id} />
    </Page>
  );
}

function PurgeForm({ id, close }: { id: string; close: () => void }): ReactNode {
  const purge = api.useMutation('post', '/api/devices/{id}/purge', { onSuccess: close });
  const submit = (confirm: string): void => purge.mutate({ params: { path: { id } }, body: { confirm } });
  return (
    <PurgeConfirmation of="device" mutation={purge} onConfirm={submit} onCancel={close}>
      Every snapshot is deleted as its lock ends, pinned ones too.
    </PurgeConfirmation>
  );
}
