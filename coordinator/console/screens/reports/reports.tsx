import type { ReactNode } from 'react';
import { useMay } from '../../api/me.js';
import { Page } from '../../ui/page.js';
import { Tabs } from '../../ui/tabs.js';
import { Compliance } from './compliance.js';
import { Mailings } from './mailings.js';
import { Usage } from './usage.js';
import './reports.css';

export default function Reports(): ReactNode {
  const isAdmin = useMay('tenant:manage');
  return (
    <Page title="Reports">
      <Tabs
        label="Reports"
        tabs={[
          { id: 'compliance', label: 'Compliance', content: <Compliance /> },
          { id: 'usage', label: 'Monthly usage', content: <Usage /> },
          isAdmin && { id: 'mailings', label: 'Mailings', content: <Mailings /> },
        ]}
      />
    </Page>
  );
}
