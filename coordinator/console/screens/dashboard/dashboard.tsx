import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import { useTenant } from '../../layout/address.js';
import { Card, Page } from '../../ui/page.js';
import { useCustomer } from '../../ui/pickers.js';
import { Loaded } from '../../ui/states.js';
import { StorageCard } from '../storage/storage-card.js';
import { Attention } from './attention.js';
import './dashboard.css';
import { FirstSteps } from './first-steps.js';
import { RecoveryNotices } from './recovery-notices.js';
import { RunningJobs } from './running-jobs.js';
import { StateSummary } from './state-summary.js';

export default function Dashboard(): ReactNode {
  const tenant = useTenant();
  const isConfined = useMe().tenant !== null;
  const customer = useCustomer(tenant);
  const counts = api.useQuery('get', '/api/devices/counts', { params: { query: { tenant } } });
  return (
    <Page title="Dashboard" description={tenant ? customer?.name : undefined}>
      {!isConfined && <RecoveryNotices />}
      <Card>
        <Loaded query={counts}>
          {(all) => (all.total === 0 ? <FirstSteps /> : <StateSummary counts={all} tenant={tenant} />)}
        </Loaded>
      </Card>
      <div className="columns">
        <div className="stack">
          <Attention key={tenant} tenant={tenant} counts={counts.data} />
          <RunningJobs tenant={tenant} />
        </div>
        <StorageCard tenant={tenant} zone={customer?.timezone} />
      </div>
    </Page>
  );
}
