import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { Page } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { Tabs } from '../../ui/tabs.js';
import { DefaultsForm } from './defaults-form.js';
import { Protection } from './protection.js';
import { Recovery } from './recovery.js';

export default function Settings(): ReactNode {
  return (
    <Page title="Settings" description="For the whole platform.">
      <Tabs
        label="Settings"
        tabs={[
          { id: 'defaults', label: 'Defaults', content: <Defaults /> },
          { id: 'storage', label: 'Storage', content: <Protection /> },
          { id: 'recovery', label: 'Recovery', content: <Recovery /> },
        ]}
      />
    </Page>
  );
}

function Defaults(): ReactNode {
  return (
    <Loaded query={api.useQuery('get', '/api/settings')}>{(saved) => <DefaultsForm saved={saved} />}</Loaded>
  );
}
