import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import { Figure } from '../../ui/figure.js';
import { formatBytes } from '../../ui/format.js';
import { Card } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { AsOf } from '../../ui/time.js';

export function ProjectionCard({ tenant }: { tenant: string }): ReactNode {
  const request = { params: { query: { tenant } } };
  const projection = api.useQuery('get', '/api/storage/projection', request, { refetchInterval: PACE.slow });
  return (
    <Card title="Projection">
      <Loaded query={projection}>
        {({ basis, explanation, raw, steady_state_bytes, as_of }) =>
          basis === 'insufficient' ? (
            <Figure
              label="Steady state"
              value={null}
              basis={
                <>
                  {explanation} <AsOf time={as_of} />
                </>
              }
            />
          ) : (
            <>
              <Figure
                label="Steady state"
                value={`At most ${formatBytes(steady_state_bytes)}`}
                basis="Under the retention in force, while the data keeps its size. Pins and holds aside."
              />
              <div className="figures">
                {Object.entries({
                  '1 month': raw.months_1,
                  '6 months': raw.months_6,
                  '12 months': raw.months_12,
                }).map(([period, bytes]) => (
                  <Figure
                    key={period}
                    label={`Raw, ${period}`}
                    value={`+${formatBytes(bytes)}`}
                    basis="If nothing were deleted."
                  />
                ))}
              </div>
              <small>
                {explanation} <AsOf time={as_of} />
              </small>
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
