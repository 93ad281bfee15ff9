import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { PACE } from '../../api/pace.js';
import type { Answer } from '../../api/types.js';
import { Button } from '../../ui/button.js';
import { Figure } from '../../ui/figure.js';
import { formatBytes, formatCount, formatTime } from '../../ui/format.js';
import { Card } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { Age } from '../../ui/time.js';
import { toast, toastFailure } from '../../ui/toast.js';
import { StorageChart } from './storage-chart.js';

type Usage = Answer<'/api/storage/usage'>;

/** What one customer occupies, or all of them, and where that is heading. */
export function StorageCard({
  tenant,
  zone,
}: {
  tenant: string | undefined;
  zone?: string | null;
}): ReactNode {
  const request = { params: { query: { tenant } } };
  const sample = api.useMutation('post', '/api/storage/sample', {
    onSuccess: (answer) =>
      toast('status' in answer ? 'Still counting. The figure follows when it is whole.' : 'Sampled.'),
    onError: toastFailure,
  });
  const refetchInterval = sample.data && 'status' in sample.data ? PACE.usual : PACE.slow;
  const usage = api.useQuery('get', '/api/storage/usage', request, { refetchInterval });
  const history = api.useQuery('get', '/api/storage/history', request, { refetchInterval });
  const button = (
    <Button isPending={sample.isPending} onPress={() => sample.mutate(request)}>
      Sample
    </Button>
  );
  return (
    <Card title="Storage" actions={useMay('tenant:manage') && button}>
      <Loaded query={usage}>
        {(figures) => (
          <>
            <UsageFigures usage={figures} />
            <Loaded query={history}>
              {({ samples }) => (
                <StorageChart samples={samples} perDay={figures.trend.bytes_per_day} zone={zone} />
              )}
            </Loaded>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function UsageFigures({ usage }: { usage: Usage }): ReactNode {
  const { bytes, sampled_at, trend, free_bytes, saturation } = usage;
  return (
    <div className="figures pairs">
      <Figure
        label="Occupied"
        value={bytes === null ? null : formatBytes(bytes)}
        absent="Not sampled yet"
        basis={
          sampled_at ? (
            <>
              After deduplication. Sampled <Age of={sampled_at} />.
            </>
          ) : (
            'Storage is counted once a day.'
          )
        }
      />
      <Figure
        label="Trend"
        value={
          trend.bytes_per_day === null
            ? null
            : `${formatBytes(trend.bytes_per_day, { signed: true }).trim()} a day`
        }
        basis={trend.explanation}
      />
      {free_bytes !== undefined && (
        <Figure
          label="Free"
          value={free_bytes === null ? null : formatBytes(free_bytes)}
          absent="Unknown"
          basis={usage.free_explanation}
        />
      )}
      {saturation && saturation.level !== 'distant' && (
        <Figure
          label="Full on"
          tone={saturation.level === 'critical' ? 'bad' : 'warning'}
          value={formatTime(saturation.date, null, 'date')}
          basis={`In ${formatCount(Math.floor(saturation.days), 'day')}, when the trend has used the free space.`}
        />
      )}
    </div>
  );
}
