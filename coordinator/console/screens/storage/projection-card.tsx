import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import { Card } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { AsOf } from '../../ui/time.js';
import { Projection } from './projection.js';

export function ProjectionCard({ tenant }: { tenant: string }): ReactNode {
  const request = { params: { query: { tenant } } };
  const projection = api.useQuery('get', '/api/storage/projection', request, { refetchInterval: PACE.slow });
  return (
    <Card title="Projection">
      <Loaded query={projection}>
        {({ explanation, as_of, ...figures }) => (
          <Projection
            {...figures}
            explanation={
              <>
                {explanation} <AsOf time={as_of} />
              </>
            }
          />
        )}
      </Loaded>
    </Card>
  );
}
