import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import type { Customer } from '../../api/types.js';
import { Button } from '../../ui/button.js';
import { ConfirmButton, DialogButton } from '../../ui/dialog.js';
import { formatTime } from '../../ui/format.js';
import { PurgeConfirmation } from '../../ui/purge-confirmation.js';
import { toast, toastFailure } from '../../ui/toast.js';

/** The buttons for a customer who leaves, or comes back. */
export function Retirement({ customer }: { customer: Customer }): ReactNode {
  const request = { params: { path: { id: customer.id } } };
  const reinstate = api.useMutation('post', '/api/tenants/{id}/reinstate', {
    onSuccess: () => toast('Reinstated. Its devices are reinstated one by one.'),
    onError: toastFailure,
  });
  if (!customer.retired_at) {
    return (
      <ConfirmButton
        label="Retire"
        title={`Retire ${customer.name}?`}
        confirmLabel="Retire the customer"
        onConfirm={() => client.DELETE('/api/tenants/{id}', request)}
      >
        All its devices stop backing up, and their agents are revoked. Their backups stay, and can be
        restored.
      </ConfirmButton>
    );
  }
  return (
    <>
      <Button isPending={reinstate.isPending} onPress={() => reinstate.mutate(request)}>
        Reinstate
      </Button>
      <DialogButton label="Purge" title={`Delete all backups of ${customer.name}?`}>
        {(close) => <PurgeForm customer={customer} close={close} />}
      </DialogButton>
    </>
  );
}

function PurgeForm({ customer, close }: { customer: Customer; close: () => void }): ReactNode {
  const purge = api.useMutation('post', '/api/tenants/{id}/purge', {
    onSuccess({ last_byte_at: end }) {
      toast(
        end ? `The last of its data goes on ${formatTime(end, null, 'date')}.` : 'It has no data in storage.',
      );
      close();
    },
  });
  const submit = (confirm: string): void =>
    purge.mutate({ params: { path: { id: customer.id } }, body: { confirm } });
  return (
    <PurgeConfirmation of="customer" mutation={purge} onConfirm={submit} onCancel={close}>
      Every snapshot of every device is deleted as its lock ends, pinned ones too.
    </PurgeConfirmation>
  );
}
