import type { ReactNode } from 'react';
import { useMay } from '../../api/me.js';
import type { Device } from '../../api/types.js';
import { useDraft } from '../../ui/draft.js';
import { Checkbox, NumberField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Card } from '../../ui/page.js';
import { useSaveDevice } from '../devices/use-save.js';
import { formatTolerance } from './hours.js';
import { ScheduleEditor } from './schedule-editor.js';

export function ScheduleTab({ device }: { device: Device }): ReactNode {
  return (
    <Card>
      <ScheduleForm device={device} />
    </Card>
  );
}

/** A device's schedule and tolerance. With `close` it is in a dialog. */
export function ScheduleForm({ device, close }: { device: Device; close?: () => void }): ReactNode {
  const { id, schedule, staleness_hours } = device;
  const wasInherited = device.inherited.includes('schedule');
  const { values, changes, field, clear } = useDraft({ inherits: wasInherited, schedule, staleness_hours });
  const save = useSaveDevice(id, close ?? clear);
  function submit(): void {
    const isTouched = 'inherits' in changes || 'schedule' in changes;
    const chosen = values.inherits ? 'inherit' : values.schedule;
    save.mutate({ schedule: isTouched ? chosen : undefined, staleness_hours: changes.staleness_hours });
  }
  return (
    <Form mutation={save} onSubmit={submit} onCancel={close} readOnly={!useMay('device:manage')}>
      {device.profile && <Checkbox label={`Follow the profile ${device.profile}`} {...field('inherits')} />}
      {(wasInherited || !values.inherits) && (
        <fieldset disabled={values.inherits}>
          <ScheduleEditor
            tenant={device.tenant}
            deviceId={id}
            {...field('schedule')}
            value={values.inherits ? schedule : values.schedule}
          />
        </fieldset>
      )}
      <NumberField
        className="tolerance"
        label="Tolerance, in hours"
        description={`How long after a success it turns stale. In force: ${formatTolerance(device)}.`}
        placeholder="Automatic"
        min={0}
        step="any"
        {...field('staleness_hours')}
      />
    </Form>
  );
}
