import { useQueryClient } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay, useMe } from '../../api/me.js';
import type { Answer } from '../../api/types.js';
import { BytesField } from '../../ui/bytes-field.js';
import { DialogButton } from '../../ui/dialog.js';
import { useDraft } from '../../ui/draft.js';
import { NumberField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { formatBytes, formatNumber } from '../../ui/format.js';
import { Card, Facts } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';

const PATH = '/api/devices/{id}/quota';

type Quota = Answer<typeof PATH>;

export function QuotaCard({ id }: { id: string }): ReactNode {
  const quota = api.useQuery('get', PATH, { params: { path: { id } } });
  const isPlatform = useMe().tenant === null;
  const change = useMay('tenant:manage') && isPlatform && quota.data && (
    <DialogButton label="Change quota" title="This device’s quota">
      {(close) => <QuotaForm id={id} saved={quota.data} close={close} />}
    </DialogButton>
  );
  return (
    <Card title="Quota" actions={change}>
      <Loaded query={quota}>
        {({ used_bytes, used_objects, effective_bytes, effective_objects }) => (
          <Facts
            of={{
              Space: `${formatBytes(used_bytes)} of ${formatBytes(effective_bytes)}`,
              Objects: `${formatNumber(used_objects)} of ${formatNumber(effective_objects)}`,
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

function QuotaForm({ id, saved, close }: { id: string; saved: Quota; close: () => void }): ReactNode {
  const queries = useQueryClient();
  const request = { params: { path: { id } } };
  const { changes, field } = useDraft({ quota_bytes: saved.quota_bytes, quota_objects: saved.quota_objects });
  const save = api.useMutation('patch', PATH, {
    onSuccess(quota) {
      queries.setQueryData(api.queryOptions('get', PATH, request).queryKey, quota);
      close();
    },
  });
  return (
    <Form mutation={save} onSubmit={() => save.mutate({ ...request, body: changes })} onCancel={close}>
      <BytesField label="Space" placeholder="The platform’s default" {...field('quota_bytes')} />
      <NumberField label="Objects" min={1} placeholder="The platform’s default" {...field('quota_objects')} />
    </Form>
  );
}
