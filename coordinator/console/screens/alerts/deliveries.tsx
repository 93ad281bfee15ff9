import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { Item } from '../../api/types.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { Badge } from '../../ui/badge.js';
import { Select } from '../../ui/fields.js';
import { formatCount } from '../../ui/format.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';

const LABELS = { pending: 'Waiting', failed: 'Failed', delivered: 'Delivered' };
const TONES = { pending: 'warning', failed: 'bad', delivered: 'good' } as const;

export function Deliveries(): ReactNode {
  const [chosen = '', choose] = useSearchParam('state');
  const state = Object.hasOwn(LABELS, chosen) ? (chosen as keyof typeof LABELS) : undefined;
  const paging = usePaging({ tenant: useTenant(), state });
  const deliveries = api.useQuery('get', '/api/deliveries', { params: { query: paging.query } });
  return (
    <Card
      title="Deliveries"
      description="Alerts and mailed reports that wait, and those of the last 30 days."
      actions={
        <Select
          label="Outcome"
          hideLabel
          options={{ '': 'Any outcome', ...LABELS }}
          value={state ?? ''}
          onChange={choose}
        />
      }
    >
      <PagedTable
        label="Deliveries"
        query={deliveries}
        paging={paging}
        empty={<Empty title="No messages" />}
        columns={[
          {
            header: 'Message',
            cell: ({ subject, destination_name, transport }) => (
              <>
                {subject}
                <small>
                  To {destination_name}, by {transport}
                </small>
              </>
            ),
          },
          { header: 'Outcome', cell: (delivery) => <Outcome of={delivery} /> },
          { header: 'Written', minor: true, cell: ({ created_at }) => <Age of={created_at} /> },
        ]}
      />
    </Card>
  );
}

function Outcome({
  of: { state, problem, attempts, next_attempt_at },
}: {
  of: Item<'/api/deliveries'>;
}): ReactNode {
  return (
    <>
      <Badge tone={TONES[state]}>{LABELS[state]}</Badge>
      {problem && <small>{problem}</small>}
      {problem && next_attempt_at && (
        <small>
          {formatCount(attempts, 'attempt')} so far. Next: <Age of={next_attempt_at} />
        </small>
      )}
    </>
  );
}
