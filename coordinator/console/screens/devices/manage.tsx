import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { queries } from '../../api/queries.js';
import type { Device } from '../../api/types.js';
import { ConfirmButton, DialogButton } from '../../ui/dialog.js';
import { useDraft } from '../../ui/draft.js';
import { TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Card } from '../../ui/page.js';
import { ProfilePicker } from '../../ui/pickers.js';
import { EnrolButton, EnrolCommand } from '../agents/enrolment.js';
import { RestoreSourcesButton } from '../restore/restore-sources.js';
import { RecoveryButton } from './recovery-key.js';
import { useSaveDevice } from './use-save.js';

export function ManageTab({ device }: { device: Device }): ReactNode {
  const { id, name } = device;
  const { changes, field, clear } = useDraft({ name, profile: device.profile_id });
  const save = useSaveDevice(id, clear);
  return (
    <div className="columns">
      <Card title="Name and profile">
        <Form mutation={save} onSubmit={() => save.mutate(changes)}>
          <TextField label="Name" required maxLength={200} {...field('name')} />
          <ProfilePicker
            label="Profile"
            description="It gives whatever the device does not set itself."
            tenant={device.tenant}
            {...field('profile')}
          />
        </Form>
      </Card>
      <Card title="The machine">
        <ul className="entries measures">
          <li>
            <p>Enrol an agent again on the same machine, as after its certificate has expired.</p>
            <EnrolButton device={device} label="Enrol again" />
          </li>
          <li>
            <p>Move to new hardware, holding backups until its data is back.</p>
            <DialogButton wide label="Replace" title={`Replace ${name}`}>
              {(close) => <Replacement device={device} close={close} />}
            </DialogButton>
          </li>
          <li>
            <p>Put the newest snapshot of every source back.</p>
            <RestoreSourcesButton device={device} />
          </li>
          {useMay('key:disclose') && (
            <li>
              <p>Open its backups with stock restic.</p>
              <RecoveryButton id={id} />
            </li>
          )}
          <li>
            <p>Take it out of service, keeping its backups.</p>
            <ConfirmButton
              label="Retire"
              title={`Retire ${name}?`}
              confirmLabel="Retire the device"
              onConfirm={() => client.DELETE('/api/devices/{id}', { params: { path: { id } } })}
            >
              Its jobs are canceled and its agent is revoked. Its backups stay, and can be restored.
            </ConfirmButton>
          </li>
        </ul>
      </Card>
    </div>
  );
}

function Replacement({ device, close }: { device: Device; close: () => void }): ReactNode {
  const replace = api.useMutation('post', '/api/devices/{id}/replace', {
    gcTime: 0,
    // Or the revoked agent would be taken for the new one.
    onSuccess: () => queries.refetchQueries({ queryKey: ['device', device.id] }),
  });
  if (replace.data) return <EnrolCommand enrollment={replace.data} />;
  const submit = (): void => replace.mutate({ params: { path: { id: device.id } } });
  return (
    <Form
      mutation={replace}
      onSubmit={submit}
      submitLabel="Replace the machine"
      variant="danger"
      onCancel={close}
    >
      <p>
        Its agent is revoked and its jobs are canceled. Enrol the new machine, restore its sources, then
        release the device: until then no backup starts.
      </p>
    </Form>
  );
}
