import type { ReactNode } from 'react';
import { DAY } from '../../../../shared/clock.js';
import type { Answer } from '../../api/types.js';
import { Chart } from '../../ui/chart.js';
import { formatBytes, formatTime } from '../../ui/format.js';

const MOST_DAYS_AHEAD = 30;
const STEPS = [1, 2, 7, 14, 28, 56].map((days) => days * DAY);

interface StorageChartProps extends Answer<'/api/storage/history'> {
  /** The trend, if there is one. */
  perDay: number | null;
  zone: string | null | undefined;
}

export function StorageChart({ samples, perDay, zone }: StorageChartProps): ReactNode {
  const points = samples.map(({ sampled_at, bytes }) => ({ x: Date.parse(sampled_at), y: bytes }));
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || first === last) {
    return <small data-state="insufficient">A chart follows once two days have a sample.</small>;
  }
  // It looks no further ahead than half as far as it looks back.
  const daysAhead = Math.min(MOST_DAYS_AHEAD, Math.ceil((last.x - first.x) / DAY / 2));
  const outlook = Array.from({ length: perDay === null ? 0 : daysAhead + 1 }, (_, day) => ({
    x: last.x + day * DAY,
    y: Math.max(0, last.y + day * (perDay ?? 0)),
  }));
  const formatX = (x: number): string => formatTime(x, zone, 'day');
  const at = ({ x, y }: typeof last): string => `${formatBytes(y)} on ${formatX(x)}`;
  return (
    <Chart
      kind="area"
      label={`Occupied storage, from ${at(first)} to ${at(last)}`}
      caption={`Each day’s last sample${perDay === null ? '' : '; the dashes continue the trend'}`}
      {...{ points, outlook, formatX }}
      steps={STEPS}
      formatY={formatBytes}
    />
  );
}
