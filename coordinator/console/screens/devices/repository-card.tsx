import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { ActionButton } from '../../ui/action.js';
import { Card, Facts } from '../../ui/page.js';
import { Loaded, Notice } from '../../ui/states.js';
import { Age, Time } from '../../ui/time.js';

export function RepositoryCard({ id }: { id: string }): ReactNode {
  const request = { params: { path: { id } } };
  const repository = api.useQuery('get', '/api/devices/{id}/repository', request);
  const prune = useMay('retention:manage') && repository.data?.next_step_at && (
    <ActionButton
      action={() => client.POST('/api/devices/{id}/prune', request)}
      done="Retention is being applied. Space returns as locks end."
    >
      Apply retention now
    </ActionButton>
  );
  return (
    <Card title="Lock and maintenance" actions={prune}>
      <Loaded query={repository}>
        {({ locked_until, lock_behind, next_step_at, last_deletion_at, maintained_at, problem }) => (
          <>
            {lock_behind && <Notice tone="bad">Its lock has fallen behind the floor.</Notice>}
            {problem && <Notice tone="warning">The last round deleted nothing: {problem}</Notice>}
            <Facts
              of={{
                'Locked until': <Time of={locked_until} absent="Nothing is locked" />,
                'Last round': <Age of={maintained_at} absent="None yet" />,
                'Next round': next_step_at !== null && <Age of={next_step_at} />,
                'Dropped data is gone by': last_deletion_at !== null && <Time of={last_deletion_at} />,
              }}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}
