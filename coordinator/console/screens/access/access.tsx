import type { ReactNode } from 'react';
import { Page } from '../../ui/page.js';
import { Tabs } from '../../ui/tabs.js';
import { People } from './people.js';
import { Tokens } from './tokens.js';

export default function Access(): ReactNode {
  return (
    <Page title="Access">
      <Tabs
        label="Kinds of access"
        tabs={[
          { id: 'people', label: 'People', content: <People /> },
          { id: 'tokens', label: 'API tokens', content: <Tokens /> },
        ]}
      />
    </Page>
  );
}
