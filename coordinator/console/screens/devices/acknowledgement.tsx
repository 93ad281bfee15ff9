import { useState, type ReactNode } from 'react';
import { DAY } from '../../../../shared/clock.js';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Device } from '../../api/types.js';
import { ActionButton } from '../../ui/action.js';
import { DialogButton } from '../../ui/dialog.js';
import { NumberField, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Time } from '../../ui/time.js';

export function Acknowledgement({ device: { acknowledgement } }: { device: Device }): ReactNode {
  if (!acknowledgement) return null;
  const { by, until, note } = acknowledgement;
  return (
    <p className="muted">
      Acknowledged by {by} until <Time of={until} />
      {note ? `: ${note}` : '.'}
    </p>
  );
}

type Troubled = Pick<Device, 'id' | 'state'> & { acknowledgement: { until: string } | null };

export function AcknowledgeButton({
  device: { id, state, acknowledgement },
}: {
  device: Troubled;
}): ReactNode {
  if (!useMay('device:manage')) return null;
  if (acknowledgement) {
    const withdraw = (): Promise<unknown> =>
      client.DELETE('/api/devices/{id}/acknowledgement', { params: { path: { id } } });
    return <ActionButton action={withdraw}>Withdraw</ActionButton>;
  }
  return (
    state !== 'compliant' && (
      <DialogButton label="Acknowledge" title="Acknowledge this problem">
        {(close) => <AcknowledgeForm id={id} close={close} />}
      </DialogButton>
    )
  );
}

function AcknowledgeForm({ id, close }: { id: string; close: () => void }): ReactNode {
  const [days, setDays] = useState<number | null>(7);
  const [note, setNote] = useState('');
  const save = api.useMutation('post', '/api/devices/{id}/acknowledgement', { onSuccess: close });
  function submit(): void {
    const until = new Date(Date.now() + (days ?? 0) * DAY).toISOString();
    save.mutate({ params: { path: { id } }, body: { until, note: note || null } });
  }
  return (
    <Form mutation={save} onSubmit={submit} submitLabel="Acknowledge" onCancel={close}>
      <p>Its alerts stay quiet for this long, or until its next success. Its state stays as it is.</p>
      <NumberField label="Days" required min={1} max={3660} value={days} onChange={setDays} />
      <TextField label="Note" autoFocus maxLength={1000} value={note} onChange={setNote} />
    </Form>
  );
}
