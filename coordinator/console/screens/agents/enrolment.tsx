import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import type { Device } from '../../api/types.js';
import { Button, Copyable } from '../../ui/button.js';
import { Dialog } from '../../ui/dialog.js';
import { Checkbox } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Notice } from '../../ui/states.js';
import { Time } from '../../ui/time.js';
import { toastFailure } from '../../ui/toast.js';
import { DevicePicker } from '../devices/device-picker.js';
import { isRetired, useDevice } from '../devices/use-device.js';
import { enrolCommand, filePathsOf } from './enrol-command.js';

interface Enrollment {
  device_id: string;
  name: string;
  token: string;
  expires_at: string;
}

/** The command for the device, and whether it has been run yet. */
export function EnrolCommand({
  enrollment,
  before,
}: {
  enrollment: Enrollment;
  before?: string | null;
}): ReactNode {
  const { device_id, name, token, expires_at } = enrollment;
  const { data: device } = useDevice(device_id, PACE.busy);
  const now = device && !isRetired(device) ? device : undefined;
  const paths = filePathsOf(now?.sources ?? []);
  const [allowsRestores, setAllowsRestores] = useState(false);
  const isEnrolled = now?.agent_id && now.agent_id !== before;
  return (
    <>
      <p>Run this on {name}, as a user who can read all that it backs up.</p>
      <Copyable
        text={enrolCommand(token, { force: Boolean(before), restorePaths: allowsRestores ? paths : [] })}
      />
      {paths.length > 0 && (
        <Checkbox
          label="Allow restores into the folders that it backs up"
          description="Needed to put files back where they were. It lets the coordinator write there."
          value={allowsRestores}
          onChange={setAllowsRestores}
        />
      )}
      <small>
        It works once, until <Time of={expires_at} />. On a machine that was enrolled before, add{' '}
        <code className="nowrap">--force</code>. To outlast a restart, run <code>bkp agent</code> as a
        service.
      </small>
      <div role="status">
        {isEnrolled ? (
          <Notice tone="good">
            {now.online ? 'Its agent is enrolled and online.' : 'Its agent is enrolled, and not yet running.'}
          </Notice>
        ) : (
          <Notice tone={before ? 'warning' : 'busy'}>
            Waiting for the new agent. {before && 'Enrolling it revokes the present one.'}
          </Notice>
        )}
      </div>
    </>
  );
}

/** `frame` places the button. The dialog outlives it, to say that the agent has arrived. */
export function EnrolButton(props: {
  device: Device;
  label: string;
  frame?: (button: ReactNode) => ReactNode;
}): ReactNode {
  const { device, label, frame = (button) => button } = props;
  const [before, setBefore] = useState<string | null>(null);
  const enroll = api.useMutation('post', '/api/devices/{id}/enrollment', {
    gcTime: 0,
    onError: toastFailure,
  });
  function start(): void {
    setBefore(device.agent_id);
    enroll.mutate({ params: { path: { id: device.id } } });
  }
  return (
    <>
      {frame(
        <Button isPending={enroll.isPending} onPress={start}>
          {label}
        </Button>,
      )}
      {enroll.data && (
        <Dialog title="Enrol an agent" wide onClose={enroll.reset}>
          <EnrolCommand enrollment={enroll.data} before={before} />
        </Dialog>
      )}
    </>
  );
}

/** For when the device is still to be chosen. */
export function EnrolForm({ tenant, close }: { tenant: string | undefined; close: () => void }): ReactNode {
  const [device, setDevice] = useState<string | null>(null);
  const [wasTried, setTried] = useState(false);
  const enroll = useMutation({
    gcTime: 0,
    async mutationFn(id: string) {
      const request = { params: { path: { id } } };
      const before = (await client.GET('/api/devices/{id}', request)).data?.agent_id;
      return {
        before,
        enrollment: (await client.POST('/api/devices/{id}/enrollment', request)).data as Enrollment,
      };
    },
  });
  if (enroll.data) return <EnrolCommand {...enroll.data} />;
  function submit(): void {
    setTried(true);
    if (device) enroll.mutate(device);
  }
  return (
    <Form mutation={enroll} onSubmit={submit} submitLabel="Show the command" onCancel={close}>
      <DevicePicker
        label="Device"
        description="An agent serves one device, which is added first."
        error={wasTried && !device && 'Choose the device that it is to serve.'}
        required
        tenant={tenant}
        value={device}
        onChange={setDevice}
      />
    </Form>
  );
}
