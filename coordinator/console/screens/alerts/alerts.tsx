import type { ReactNode } from 'react';
import { useMay, useMe } from '../../api/me.js';
import { Page } from '../../ui/page.js';
import { Tabs } from '../../ui/tabs.js';
import { OpenAlerts, ResolvedAlerts } from './alert-lists.js';
import { Channels } from './channels.js';
import { Deliveries } from './deliveries.js';
import { MailServer } from './mail-server.js';

export default function Alerts(): ReactNode {
  const isAdmin = useMay('tenant:manage');
  const isConfined = useMe().tenant !== null;
  return (
    <Page title="Alerts">
      <Tabs
        label="Alerts"
        tabs={[
          { id: 'open', label: 'Open', content: <OpenAlerts /> },
          { id: 'resolved', label: 'Resolved', content: <ResolvedAlerts /> },
          isAdmin && { id: 'channels', label: 'Channels', content: <Channels /> },
          isAdmin && { id: 'deliveries', label: 'Deliveries', content: <Deliveries /> },
          isAdmin && !isConfined && { id: 'mail', label: 'Mail server', content: <MailServer /> },
        ]}
      />
    </Page>
  );
}
