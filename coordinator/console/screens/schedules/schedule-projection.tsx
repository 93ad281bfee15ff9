import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import { formatBytes } from '../../ui/format.js';
import { Loaded } from '../../ui/states.js';
import { Projection } from '../storage/projection.js';

/** What a device would store under a schedule, saved or not. */
export function ScheduleProjection({
  deviceId,
  schedule,
}: {
  deviceId: string;
  schedule: string;
}): ReactNode {
  const estimate = api.useQuery(
    'get',
    '/api/storage/estimate',
    { params: { query: { device_id: deviceId, schedule } } },
    { placeholderData: keepPreviousData, refetchInterval: PACE.slow },
  );
  return (
    <section className="stack tight" aria-label="Projection">
      <Loaded query={estimate}>
        {({ bytes_per_run, explanation, ...figures }) => (
          <Projection
            {...figures}
            explanation={
              bytes_per_run === null
                ? explanation
                : `A run adds ${formatBytes(bytes_per_run)}. ${explanation}`
            }
          />
        )}
      </Loaded>
    </section>
  );
}
