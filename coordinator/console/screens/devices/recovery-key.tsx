import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { Copyable } from '../../ui/button.js';
import { DialogButton } from '../../ui/dialog.js';
import { Form } from '../../ui/form.js';

export function RecoveryButton({ id }: { id: string }): ReactNode {
  return (
    <DialogButton label="Show the password" title="Open its backups with restic">
      {(close) => <Disclosure id={id} close={close} />}
    </DialogButton>
  );
}

function Disclosure({ id, close }: { id: string; close: () => void }): ReactNode {
  const disclose = api.useMutation('post', '/api/devices/{id}/recovery', { gcTime: 0 });
  if (!disclose.data) {
    return (
      <Form
        mutation={disclose}
        onSubmit={() => disclose.mutate({ params: { path: { id } } })}
        submitLabel="Show it"
        onCancel={close}
      >
        <p>
          With its storage, this password reads every backup of the device. It cannot be changed, and showing
          it is audited.
        </p>
      </Form>
    );
  }
  return (
    <>
      <Copyable text={disclose.data.repository} label="Copy the repository" />
      <Copyable text={disclose.data.password} label="Copy the password" />
    </>
  );
}
