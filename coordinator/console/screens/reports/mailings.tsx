import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useTenant } from '../../layout/address.js';
import { DialogButton } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { usePaging } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { Destination, Destinations } from '../alerts/destination.js';
import { MailServerNotice } from '../alerts/mail-server.js';
import { MailingForm, PERIODS, REPORTS, type Mailing } from './mailing-form.js';

export function Mailings(): ReactNode {
  const paging = usePaging({ tenant: useTenant() });
  const mailings = api.useQuery('get', '/api/mailings', { params: { query: paging.query } });
  const add = (
    <DialogButton
      variant="primary"
      title="Add a mailing"
      label={
        <>
          <Plus /> Add a mailing
        </>
      }
    >
      {(close) => <MailingForm close={close} />}
    </DialogButton>
  );
  return (
    <>
      <MailServerNotice />
      <Card
        title="Mailings"
        description="Reports that are mailed on a schedule, each with its CSV file."
        actions={add}
      >
        <Destinations
          query={mailings}
          paging={paging}
          empty={<Empty title="No report is mailed yet" />}
          entry={(mailing) => <Entry key={mailing.id} of={mailing} />}
        />
      </Card>
    </>
  );
}

function Entry({ of }: { of: Mailing }): ReactNode {
  const request = { params: { path: { id: of.id } } };
  return (
    <Destination
      of={of}
      noun="mailing"
      sendLabel="Send now"
      send={() => client.POST('/api/mailings/{id}/send', request)}
      form={(close) => <MailingForm mailing={of} close={close} />}
      remove={() => client.DELETE('/api/mailings/{id}', request)}
    >
      {REPORTS[of.report]} of {of.tenant_name ?? 'all customers'}, to {of.recipients.join(', ')}
      <br />
      {PERIODS[of.every]}, next on <Time of={of.next_at} />
    </Destination>
  );
}
