import { useQueryClient } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Profile } from '../../api/types.js';
import { useDraft } from '../../ui/draft.js';
import { NumberField, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { formatCount } from '../../ui/format.js';
import { Card } from '../../ui/page.js';
import { useCustomer } from '../../ui/pickers.js';
import { RetentionEditor } from '../../ui/retention.js';
import { Loaded, Notice } from '../../ui/states.js';
import { toast } from '../../ui/toast.js';
import { ScheduleEditor } from '../schedules/schedule-editor.js';
import { SourcesEditor } from '../sources/sources-editor.js';

export function ProfileForm({ saved }: { saved: Profile }): ReactNode {
  const { id, tenant, devices } = saved;
  const request = { params: { path: { id } } };
  const queries = useQueryClient();
  const mayManage = useMay('device:manage');
  const { changes, field, clear } = useDraft(saved);
  const [saves, setSaves] = useState(0);
  const save = api.useMutation('patch', '/api/profiles/{id}', {
    onSuccess(profile) {
      queries.setQueryData(api.queryOptions('get', '/api/profiles/{id}', request).queryKey, profile);
      clear();
      setSaves(saves + 1);
      toast('Profile saved.');
    },
  });
  return (
    <Form mutation={save} onSubmit={() => save.mutate({ ...request, body: changes })} readOnly={!mayManage}>
      <div className="columns">
        <Card title="When it runs">
          <ScheduleEditor tenant={tenant} {...field('schedule')} />
        </Card>
        <Card title="Name, tolerance and retention">
          <TextField label="Name" required maxLength={200} {...field('name')} />
          <NumberField
            label="Tolerance, in hours"
            description="How long after a success a device turns stale."
            placeholder="Automatic"
            min={0}
            step="any"
            {...field('staleness_hours')}
          />
          <ProfileRetention key={JSON.stringify(saved.retention)} tenant={tenant} {...field('retention')} />
        </Card>
      </div>
      <Card title="Sources">
        {/* Its fields start again from what is saved, in which the secrets are masked. */}
        <SourcesEditor
          key={`${saves} ${JSON.stringify(saved.sources)}`}
          tenant={tenant}
          readOnly={!mayManage}
          {...field('sources')}
        />
      </Card>
      {devices > 0 && Object.keys(changes).length > 0 && (
        <Notice tone="busy">Saving applies at once to its {formatCount(devices, 'device')}.</Notice>
      )}
    </Form>
  );
}

interface ProfileRetentionProps extends Pick<Profile, 'tenant'> {
  value: Profile['retention'];
  onChange: (value: Profile['retention']) => void;
}

/** A retention of its own starts from its customer's, or for a profile of the platform, from the platform's. */
function ProfileRetention({ tenant, ...field }: ProfileRetentionProps): ReactNode {
  const customer = useCustomer(tenant);
  const platform = api.useQuery('get', '/api/settings', undefined, { enabled: tenant === null });
  const data = tenant === null ? platform.data?.retention : customer?.effective_retention;
  return (
    <Loaded query={{ ...platform, data }}>
      {(retention) => <RetentionEditor inherited={{ label: 'Follow the customer', retention }} {...field} />}
    </Loaded>
  );
}
