import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { Device } from '../../api/types.js';
import { DialogButton } from '../../ui/dialog.js';
import { Checkbox } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { formatCount } from '../../ui/format.js';
import { Notice } from '../../ui/states.js';
import { toast } from '../../ui/toast.js';
import { BeforeField } from './before-field.js';
import { useDestination } from './use-destination.js';

export function RestoreSourcesButton({ device }: { device: Device }): ReactNode {
  return (
    <DialogButton label="Restore all sources" title={`Restore all sources of ${device.name}`}>
      {(close) => <RestoreSourcesForm id={device.id} close={close} />}
    </DialogButton>
  );
}

function RestoreSourcesForm({ id, close }: { id: string; close: () => void }): ReactNode {
  const [before, setBefore] = useState('');
  const [overwrite, setOverwrite] = useState(false);
  const { obstacle, allowance } = useDestination(id);
  const restore = api.useMutation('post', '/api/devices/{id}/restore-sources', {
    onSuccess({ jobs, skipped }) {
      if (skipped.length > 0) return;
      toast(`${formatCount(jobs.length, 'restore')} queued.`);
      close();
    },
  });
  if (restore.data) {
    const { jobs, skipped } = restore.data;
    return (
      <Notice tone="warning">
        {formatCount(jobs.length, 'restore')} queued. These sources have no such snapshot:{' '}
        {skipped.join(', ')}.
      </Notice>
    );
  }
  const submit = (): void =>
    restore.mutate({
      params: { path: { id } },
      body: { before: before ? new Date(before).toISOString() : undefined, overwrite },
    });
  return (
    <Form
      mutation={restore}
      onSubmit={submit}
      submitLabel="Restore"
      variant={overwrite ? 'danger' : 'primary'}
      onCancel={close}
    >
      <p>
        Each source’s newest complete snapshot is restored: files where they were, and the rest to the agent’s
        restore folder. {allowance}
      </p>
      {obstacle && <Notice tone="warning">{obstacle}</Notice>}
      <BeforeField
        label="Take nothing newer than"
        description="In your time zone. Empty for the newest."
        value={before}
        onChange={setBefore}
      />
      <Checkbox label="Replace files that differ" value={overwrite} onChange={setOverwrite} />
    </Form>
  );
}
