import { useQueryClient } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Answer } from '../../api/types.js';
import { BytesField } from '../../ui/bytes-field.js';
import { useDraft } from '../../ui/draft.js';
import { NumberField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Card } from '../../ui/page.js';
import { ZonePicker } from '../../ui/pickers.js';
import { RetentionEditor } from '../../ui/retention.js';
import { Notice } from '../../ui/states.js';
import { toast } from '../../ui/toast.js';

type Settings = Answer<'/api/settings'>;

/** While it is typed in, any field may be empty. The form sends none that is required. */
type Typed = { [Name in keyof Settings]: Settings[Name] | null };

export function DefaultsForm({ saved }: { saved: Settings }): ReactNode {
  const queries = useQueryClient();
  const { values, changes, field, clear } = useDraft<Typed>(saved);
  const save = api.useMutation('patch', '/api/settings', {
    onSuccess(settings) {
      queries.setQueryData(api.queryOptions('get', '/api/settings').queryKey, settings);
      clear();
      toast('Settings saved.');
    },
  });
  const submit = (): void => save.mutate({ body: changes as Partial<Settings> });
  return (
    <Form mutation={save} onSubmit={submit} readOnly={!useMay('tenant:manage')}>
      <div className="columns">
        <Card title="Time and runs">
          <ZonePicker
            label="Time zone"
            required
            description="For display only. Schedules always mean UTC."
            {...field('timezone')}
          />
          <NumberField
            label="Default tolerance, in hours"
            min={0}
            step="any"
            placeholder="42"
            description="How long a device with no schedule and no value of its own may go without a success."
            {...field('default_staleness_hours')}
          />
          <NumberField
            label="Backups at once"
            min={1}
            required
            description="Across all customers. Restores do not count."
            {...field('max_concurrent_runs')}
          />
        </Card>
        <Card title="What is kept">
          <RetentionEditor key={JSON.stringify(saved.retention)} {...field('retention')} />
          <NumberField
            label="Lock floor, in days"
            min={0}
            required
            description="All that kept snapshots need stays locked for at least this long ahead."
            {...field('lock_floor_days')}
          />
          {(values.lock_floor_days ?? 0) > saved.lock_floor_days && (
            <Notice tone="warning">A lock cannot be shortened once it is set, by anyone.</Notice>
          )}
          <div className="fields">
            <BytesField
              label="Storage quota"
              placeholder="No limit"
              description="All backups fail once storage holds this much."
              {...field('storage_quota_bytes')}
            />
            <BytesField
              label="Verification budget"
              required
              description="How much may be read back each day."
              {...field('verify_bytes_per_day')}
            />
          </div>
          <div className="fields">
            <BytesField
              label="Quota of a device"
              required
              description="Unless the device has its own."
              {...field('device_quota_bytes')}
            />
            <NumberField label="Objects of a device" min={1} required {...field('device_quota_objects')} />
          </div>
        </Card>
      </div>
    </Form>
  );
}
