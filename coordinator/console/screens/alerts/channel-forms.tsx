import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import type { Item } from '../../api/types.js';
import { useTenant } from '../../layout/address.js';
import { useDraft } from '../../ui/draft.js';
import { Checkbox, Select, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { CustomerPicker } from '../../ui/pickers.js';
import { ShownOnce } from '../access/shown-once.js';
import { addressesIn, RecipientsField } from './recipients.js';

export type Channel = Item<'/api/channels'>;

const NAME = { label: 'Name', required: true, maxLength: 200 };
const ADDRESS = { label: 'URL', type: 'url', maxLength: 2000, autoComplete: 'off' };

function Secret({ secret, close }: { secret: string; close: () => void }): ReactNode {
  return (
    <ShownOnce secret={secret} close={close}>
      The receiver checks each call’s signature with this secret.
    </ShownOnce>
  );
}

export function NewChannelForm({ close }: { close: () => void }): ReactNode {
  const isConfined = useMe().tenant !== null;
  const { values, field } = useDraft({
    name: '',
    tenant: useTenant() ?? null,
    transport: 'email',
    recipients: '',
    url: '',
  });
  const { name, tenant, transport, recipients, url } = values;
  const add = api.useMutation('post', '/api/channels', { onSuccess: ({ secret }) => secret ?? close() });
  if (add.data?.secret) return <Secret secret={add.data.secret} close={close} />;

  const submit = (): void =>
    add.mutate({
      params: { query: { tenant: tenant ?? undefined } },
      body:
        transport === 'email'
          ? { name, transport, recipients: addressesIn(recipients) }
          : { name, transport: 'webhook', url },
    });
  const reach = tenant ? ' A customer’s webhook needs a public address.' : '';
  return (
    <Form mutation={add} onSubmit={submit} submitLabel="Add" onCancel={close}>
      <TextField {...NAME} autoFocus {...field('name')} />
      {!isConfined && (
        <CustomerPicker label="Hears of" placeholder="All customers, and the platform" {...field('tenant')} />
      )}
      <Select label="Sent by" options={{ email: 'Email', webhook: 'Webhook' }} {...field('transport')} />
      {transport === 'email' ? (
        <RecipientsField {...field('recipients')} />
      ) : (
        <TextField
          {...ADDRESS}
          required
          description={`Only its host is shown again.${reach}`}
          {...field('url')}
        />
      )}
    </Form>
  );
}

export function ChannelForm({ channel, close }: { channel: Channel; close: () => void }): ReactNode {
  const saved = {
    name: channel.name,
    recipients: channel.recipients?.join('\n') ?? '',
    url: '',
    renew: false,
  };
  const { changes, field } = useDraft(saved);
  const params = { path: { id: channel.id } };
  const renew = api.useMutation('post', '/api/channels/{id}/secret');
  const save = api.useMutation('patch', '/api/channels/{id}', {
    onSuccess: () => (changes.renew ? renew.mutateAsync({ params }) : close()),
  });
  if (renew.data) return <Secret secret={renew.data.secret} close={close} />;

  const recipients = changes.recipients === undefined ? undefined : addressesIn(changes.recipients);
  const submit = (): void =>
    save.mutate({ params, body: { name: changes.name, recipients, url: changes.url || undefined } });
  return (
    <Form mutation={save} onSubmit={submit} onCancel={close}>
      <TextField {...NAME} {...field('name')} />
      {channel.transport === 'email' ? (
        <RecipientsField {...field('recipients')} />
      ) : (
        <>
          <TextField
            {...ADDRESS}
            placeholder={`${channel.origin}/…`}
            description="Left empty, it stays."
            {...field('url')}
          />
          <Checkbox
            label="Replace the signing secret"
            description="The old one stops at once."
            {...field('renew')}
          />
        </>
      )}
    </Form>
  );
}
