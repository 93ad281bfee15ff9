import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { keepsNothing, type Retention } from '../../../../shared/retention/policy.js';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { PACE } from '../../api/pace.js';
import type { Device } from '../../api/types.js';
import { Badge } from '../../ui/badge.js';
import { useDraft } from '../../ui/draft.js';
import { useSettled } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { formatCount } from '../../ui/format.js';
import { Card } from '../../ui/page.js';
import { formatRetention, RetentionEditor } from '../../ui/retention.js';
import { SortedTable } from '../../ui/sorted-table.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Time } from '../../ui/time.js';
import { QuotaCard } from './quota-card.js';
import { RepositoryCard } from './repository-card.js';
import { useSaveDevice } from './use-save.js';

export function RetentionTab({ device }: { device: Device }): ReactNode {
  const { id, effective_retention, retention_source } = device;
  const { values, field, clear } = useDraft({ retention: device.retention });
  const save = useSaveDevice(id, clear);
  const typed = useSettled(values.retention);
  const label = `Follow ${device.profile ? 'its profile, ' : ''}the customer or the platform`;
  return (
    <>
      <div className="columns">
        <Card>
          <Form mutation={save} onSubmit={() => save.mutate(values)} readOnly={!useMay('retention:manage')}>
            <RetentionEditor
              key={JSON.stringify(device.retention)}
              inherited={{ label, retention: effective_retention }}
              {...field('retention')}
            />
            <small>
              In force now, from the {retention_source === 'tenant' ? 'customer' : retention_source}:{' '}
              {formatRetention(effective_retention)}.
            </small>
          </Form>
        </Card>
        <RepositoryCard id={id} />
        <QuotaCard id={id} />
      </div>
      {!(typed && keepsNothing(typed)) && <Preview id={id} retention={typed} />}
    </>
  );
}

/** Null stands for the policy that the device would inherit. */
function Preview({ id, retention }: { id: string; retention: Retention | null }): ReactNode {
  const preview = api.useQuery(
    'post',
    '/api/devices/{id}/retention/preview',
    { params: { path: { id } }, body: { retention } },
    { placeholderData: keepPreviousData, refetchInterval: PACE.slow },
  );
  const { snapshots = [], retention: policy } = preview.data ?? {};
  const kept = snapshots.filter(({ keep }) => keep).length;
  const summary =
    policy && `${formatRetention(policy)} keeps ${kept} of ${formatCount(snapshots.length, 'snapshot')}.`;
  return (
    <Card title="Preview" description={summary}>
      <Loaded query={preview}>
        {({ snapshots: rows }) => (
          <SortedTable
            label="What this retention keeps"
            rows={rows}
            empty={<Empty title="No snapshots yet" />}
            columns={[
              { header: 'Snapshot', cell: ({ time }) => <Time of={time} />, sortBy: ({ time }) => time },
              { header: 'Source', minor: true, cell: ({ source }) => source, sortBy: ({ source }) => source },
              {
                header: 'Fate',
                sortBy: ({ keep }) => Number(keep),
                cell: ({ keep }) => (
                  <Badge tone={keep ? 'good' : 'warning'}>{keep ? 'Kept' : 'Dropped'}</Badge>
                ),
              },
              {
                header: 'Why',
                cell: ({ reasons }) =>
                  reasons.join(', ').replace('keep_last', 'latest').replaceAll('keep_', '') ||
                  'no rule keeps it',
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
