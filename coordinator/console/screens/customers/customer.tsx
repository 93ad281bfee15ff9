import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { api } from '../../api/client.js';
import { useMay, useMe } from '../../api/me.js';
import type { Customer } from '../../api/types.js';
import { Badge } from '../../ui/badge.js';
import { DialogButton } from '../../ui/dialog.js';
import { formatBytes, formatNumber } from '../../ui/format.js';
import { Card, Facts, Page } from '../../ui/page.js';
import { formatRetention } from '../../ui/retention.js';
import { Loaded } from '../../ui/states.js';
import { Time } from '../../ui/time.js';
import { GrowthCard } from '../storage/growth-card.js';
import { ProjectionCard } from '../storage/projection-card.js';
import { StorageCard } from '../storage/storage-card.js';
import { CustomerDevices } from './customer-devices.js';
import { CustomerForm } from './customer-form.js';
import { Retirement } from './retirement.js';

export default function CustomerPage(): ReactNode {
  const { id = '' } = useParams();
  const query = api.useQuery('get', '/api/tenants/{id}', { params: { path: { id } } });
  const customer = query.data;
  const isConfined = useMe().tenant !== null;
  const actions = useMay('tenant:manage') && customer && (
    <>
      <DialogButton label="Edit" title="Edit the customer">
        {(close) => <CustomerForm customer={customer} close={close} />}
      </DialogButton>
      {!isConfined && <Retirement customer={customer} />}
    </>
  );
  return (
    <Page
      title={customer?.name ?? 'Customer'}
      parent={isConfined ? undefined : { to: '/customers', label: 'Customers' }}
      badge={customer?.retired_at && <Badge>Retired</Badge>}
      actions={actions}
    >
      <Loaded query={query}>
        {(loaded) => (
          <>
            <CustomerDevices customer={loaded} />
            <div className="columns">
              <div className="stack">
                <StorageCard tenant={id} zone={loaded.timezone} />
                <Details customer={loaded} />
              </div>
              <div className="stack">
                <ProjectionCard tenant={id} />
                <GrowthCard tenant={id} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Details({ customer }: { customer: Customer }): ReactNode {
  const { timezone, storage_quota_bytes: quota, max_concurrent_runs: runs, retired_at } = customer;
  return (
    <Card title="Details">
      <Facts
        of={{
          'Time zone': timezone ?? 'The platform’s',
          Retention: (
            <>
              {formatRetention(customer.effective_retention)}
              <small>{customer.retention ? 'Its own' : 'The platform’s'}, for devices with no other</small>
            </>
          ),
          'Storage quota': quota === null ? 'No limit' : formatBytes(quota),
          'Backups at once': runs === null ? 'No limit of its own' : formatNumber(runs),
          Added: <Time of={customer.created_at} zone={timezone} style="date" />,
          Retired: retired_at !== null && <Time of={retired_at} zone={timezone} style="date" />,
        }}
      />
    </Card>
  );
}
