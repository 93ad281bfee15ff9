import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { Snapshot } from '../../api/types.js';
import { useDraft } from '../../ui/draft.js';
import { Checkbox, Select, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { formatCount } from '../../ui/format.js';
import { Notice } from '../../ui/states.js';
import { DevicePicker } from '../devices/device-picker.js';
import { isRetired, type AnyDevice } from '../devices/use-device.js';
import { JobDetails } from '../jobs/job-details.js';
import { JsonSetting } from '../sources/plain-settings.js';
import { homeOf, patternOf, type Place } from './place.js';
import { useDestination } from './use-destination.js';

type Where = 'own' | 'target' | 'in_place' | 'live';

interface Choices {
  to_device: string | null;
  isWhole: boolean;
  where: Where;
  target: string;
  overwrite: boolean;
}

const LIVE_SETTINGS = {
  description: 'In place of those that the snapshot was made with, such as {"host": "db2"}',
};

interface RestoreFormProps {
  device: AnyDevice;
  snapshot: Snapshot;
  /** The folder that is open, which is restored if nothing is selected. */
  place: Place;
  selected: Place[];
  close: () => void;
}

export function RestoreForm({ device, snapshot, place, selected, close }: RestoreFormProps): ReactNode {
  const isAtTop = `${homeOf(snapshot).path}/`.startsWith(place.path.replace(/\/?$/, '/'));
  const parts = selected.length > 0 ? selected : isAtTop ? [] : [place];
  const { values, field } = useDraft<Choices>({
    to_device: isRetired(device) ? null : device.id,
    isWhole: parts.length === 0,
    where: 'own',
    target: '',
    overwrite: false,
  });
  const [config, setConfig] = useState<unknown>();
  const { to_device, isWhole, overwrite } = values;
  const destination = useDestination(to_device, snapshot.plugin);
  const places: Partial<Record<Where, string>> = {
    own: 'The agent’s own restore folder',
    target: 'Another folder',
    ...(isWhole && snapshot.plugin === 'files' && { in_place: 'Where the files were' }),
    ...(isWhole && destination.restoresLive && { live: 'The live service' }),
  };
  const where = values.where in places ? values.where : 'own';
  const restore = api.useMutation('post', '/api/devices/{id}/restore');
  if (restore.data) return <JobDetails id={restore.data.id} />;

  function submit(): void {
    const how = {
      own: {},
      target: { target: values.target.trim() },
      in_place: { in_place: true },
      live: { live: true, config: config as Record<string, unknown> | undefined },
    }[where];
    const include = isWhole ? undefined : parts.map(patternOf);
    const body = {
      snapshot: snapshot.id,
      to_device,
      include,
      overwrite: overwrite && where !== 'own',
      ...how,
    };
    restore.mutate({ params: { path: { id: device.id } }, body });
  }
  const part = parts.length === 1 ? parts[0]?.path : formatCount(parts.length, 'selected item');
  return (
    <Form
      mutation={restore}
      onSubmit={submit}
      submitLabel="Restore"
      variant={overwrite && where !== 'own' ? 'danger' : 'primary'}
      onCancel={close}
    >
      <Select
        label="What"
        options={{ ...(parts.length > 0 && { part }), whole: 'The whole snapshot' }}
        value={isWhole ? 'whole' : 'part'}
        onChange={(what) => field('isWhole').onChange(what === 'whole')}
      />
      <DevicePicker label="To the device" required tenant={device.tenant} {...field('to_device')} />
      {destination.obstacle && <Notice tone="warning">{destination.obstacle}</Notice>}
      <Select<Where>
        label="Into"
        options={places}
        description={(where === 'target' || where === 'in_place') && destination.allowance}
        {...field('where')}
        value={where}
      />
      {where === 'target' && (
        <TextField
          label="Folder"
          description="Each file lands below it, under its full path."
          className="mono"
          required
          {...field('target')}
        />
      )}
      {where === 'live' && (
        <JsonSetting label="Other settings" schema={LIVE_SETTINGS} value={config} onChange={setConfig} />
      )}
      {where !== 'own' && (
        <Checkbox
          label={where === 'live' ? 'Replace the service’s data' : 'Replace files that differ'}
          {...field('overwrite')}
        />
      )}
    </Form>
  );
}
