import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import type { Answer } from '../../api/types.js';
import { Chart } from '../../ui/chart.js';
import { formatCount, formatNumber } from '../../ui/format.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';

type Hour = Answer<'/api/schedules/load'>['hours'][number];

const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

export function LoadCard({ tenant }: { tenant: string | undefined }): ReactNode {
  const load = api.useQuery(
    'get',
    '/api/schedules/load',
    { params: { query: { tenant } } },
    { refetchInterval: PACE.slow },
  );
  return (
    <Card title="Load by hour" description="The backups that fall due in the coming week, in UTC.">
      <Loaded query={load}>{({ hours }) => <LoadChart hours={hours} />}</Loaded>
    </Card>
  );
}

function LoadChart({ hours }: { hours: Hour[] }): ReactNode {
  const points = hours
    .map(({ weekday, hour, runs }) => ({ x: ((weekday + 6) % 7) * 24 + hour, y: runs }))
    .toSorted((one, other) => one.x - other.x);
  const total = points.reduce((sum, { y }) => sum + y, 0);
  if (total === 0) return <Empty title="No backup falls due this week" />;
  const peak = points.reduce((most, point) => (point.y > most.y ? point : most));
  const summary = `${formatCount(total, 'backup')} in all. The busiest hour is ${hourOfWeek(peak.x)}, with ${formatNumber(peak.y)}.`;
  return (
    <>
      <Chart
        kind="bars"
        label={summary}
        points={points}
        steps={[24, 48]}
        formatX={hourOfWeek}
        formatY={formatNumber}
      />
      <small>{summary}</small>
    </>
  );
}

function hourOfWeek(hours: number): string {
  const weekday = WEEKDAYS[Math.floor(hours / 24)];
  // The axis has a last tick just past the week's end.
  if (!weekday) return '';
  return `${weekday} ${String(hours % 24).padStart(2, '0')}:00`;
}
