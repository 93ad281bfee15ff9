import type { ReactNode } from 'react';
import { Tab, TabList, TabPanel, Tabs as AriaTabs } from 'react-aria-components';
import { useSearchParam } from '../layout/address.js';

interface TabsProps {
  label: string;
  /** One that is `false` is left out. Only the open one's content is mounted. */
  tabs: ({ id: string; label: string; content: ReactNode } | false)[];
}

/** The open tab is kept in the address, as `?tab=`. */
export function Tabs({ label, tabs }: TabsProps): ReactNode {
  const [chosen, choose] = useSearchParam('tab');
  const shown = tabs.filter((tab) => tab !== false);
  const open = shown.find(({ id }) => id === chosen) ?? shown[0];
  return (
    <AriaTabs className="stack" selectedKey={open?.id} onSelectionChange={(id) => choose(String(id))}>
      <TabList className="tabs" aria-label={label}>
        {shown.map((tab) => (
          <Tab key={tab.id} id={tab.id}>
            {tab.label}
          </Tab>
        ))}
      </TabList>
      {shown.map(({ id, content }) => (
        <TabPanel key={id} id={id} className="stack">
          {content}
        </TabPanel>
      ))}
    </AriaTabs>
  );
}
