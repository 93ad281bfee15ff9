import { useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { client } from '../../api/client.js';
import type { Answer } from '../../api/types.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { Select } from '../../ui/fields.js';
import { formatBytes, formatCount, formatNumber } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { linesAfter, MoreLines, REPORT_QUERY, ReportActions } from './report.js';

type Report = Answer<'/api/storage/report'>;

const MONTHS_OFFERED = 36;
const monthNames = new Intl.DateTimeFormat('en-GB', { month: 'long', year: 'numeric', timeZone: 'UTC' });

/** Each month's name by its `2027-01`, newest first. */
function recentMonths(): Record<string, string> {
  const now = new Date();
  const starts = Array.from(
    { length: MONTHS_OFFERED },
    (_, back) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)),
  );
  return Object.fromEntries(
    starts.map((start) => [start.toISOString().slice(0, 7), monthNames.format(start)]),
  );
}

export function Usage(): ReactNode {
  const tenant = useTenant();
  const months = recentMonths();
  const [month = Object.keys(months)[1] ?? '', choose] = useSearchParam('month');
  const name = months[month] ?? month;
  const report = useInfiniteQuery({
    ...REPORT_QUERY,
    queryKey: ['usage', tenant, month],
    async queryFn({ pageParam, signal }) {
      const query = { tenant, month, ...linesAfter(pageParam) };
      return (await client.GET('/api/storage/report', { params: { query }, signal })).data as Report;
    },
  });
  const csv = `/api/reports/usage.csv?${new URLSearchParams({ month, ...(tenant && { tenant }) })}`;
  return (
    <div className="report">
      <Card
        title={`Storage usage in ${name}${report.data?.pages[0]?.complete === false ? ', so far' : ''}`}
        description="From daily samples. The month is in UTC, and a day without a sample is not filled in."
        actions={
          <>
            <Select
              label="Month"
              hideLabel
              options={{ ...months, [month]: name }}
              value={month}
              onChange={choose}
            />
            {report.data && <ReportActions report={report} csv={csv} />}
          </>
        }
      >
        <Loaded query={report}>{({ pages }) => <Lines lines={pages.flatMap(({ items }) => items)} />}</Loaded>
        <MoreLines report={report} />
      </Card>
    </div>
  );
}

function Lines({ lines }: { lines: Report['items'] }): ReactNode {
  const size = (bytes: number | null): ReactNode =>
    bytes === null ? (
      <span className="muted" data-state="insufficient">
        No sample
      </span>
    ) : (
      formatBytes(bytes)
    );
  return (
    <Table
      label="Usage by customer"
      rows={lines}
      keyOf={({ tenant }) => tenant}
      empty={<Empty title="No customer existed in that month" />}
      columns={[
        {
          header: 'Customer',
          cell: ({ tenant, name, days_sampled, missing_days }) => (
            <>
              <Link to={`/customers/${tenant}`}>{name}</Link>
              <small>
                {formatCount(days_sampled, 'day')} sampled
                {missing_days.length > 0 && `, ${formatNumber(missing_days.length)} missing`}
              </small>
            </>
          ),
        },
        { header: 'Devices', align: 'end', minor: true, cell: ({ devices }) => formatNumber(devices) },
        { header: 'Mean', align: 'end', cell: ({ mean_bytes }) => size(mean_bytes) },
        { header: 'Peak', align: 'end', minor: true, cell: ({ peak_bytes }) => size(peak_bytes) },
        { header: 'Closing', align: 'end', cell: ({ closing_bytes }) => size(closing_bytes) },
      ]}
    />
  );
}
