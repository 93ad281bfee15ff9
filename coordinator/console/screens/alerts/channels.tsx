import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useTenant } from '../../layout/address.js';
import { DialogButton } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { usePaging } from '../../ui/table.js';
import { ChannelForm, NewChannelForm, type Channel } from './channel-forms.js';
import { Destination, Destinations } from './destination.js';
import { MailServerNotice } from './mail-server.js';

export function Channels(): ReactNode {
  const tenant = useTenant();
  const paging = usePaging({ tenant });
  const channels = api.useQuery('get', '/api/channels', { params: { query: paging.query } });
  const add = (
    <DialogButton
      variant="primary"
      title="Add a channel"
      label={
        <>
          <Plus /> Add a channel
        </>
      }
    >
      {(close) => <NewChannelForm close={close} />}
    </DialogButton>
  );
  return (
    <>
      {channels.data?.items.some(({ transport }) => transport === 'email') && <MailServerNotice />}
      <Card title="Channels" description="Each hears once of a problem, and once of its end." actions={add}>
        <Destinations
          query={channels}
          paging={paging}
          empty={<Empty title="No channels yet">A channel is a list of email addresses, or a webhook.</Empty>}
          entry={(channel) => <Entry key={channel.id} of={channel} />}
        />
      </Card>
    </>
  );
}

function Entry({ of }: { of: Channel }): ReactNode {
  const request = { params: { path: { id: of.id } } };
  return (
    <Destination
      of={of}
      noun="channel"
      sendLabel="Test"
      send={() => client.POST('/api/channels/{id}/test', request)}
      form={(close) => <ChannelForm channel={of} close={close} />}
      remove={() => client.DELETE('/api/channels/{id}', request)}
    >
      {of.tenant_name === null ? 'All alerts' : `Alerts of ${of.tenant_name}`}, to{' '}
      {of.recipients?.join(', ') ?? `a webhook at ${of.origin}`}
    </Destination>
  );
}
