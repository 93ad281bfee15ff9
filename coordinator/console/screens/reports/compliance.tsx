import { useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { client } from '../../api/client.js';
import type { Answer } from '../../api/types.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { DEVICE_STATES, StateBadge } from '../../ui/badge.js';
import { Figure } from '../../ui/figure.js';
import { formatBytes, formatCount, formatNumber, formatTime, NONE } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { CustomerPicker } from '../../ui/pickers.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { linesAfter, MoreLines, REPORT_QUERY, ReportActions } from './report.js';

type Report = Answer<'/api/reports/compliance'>;

export function Compliance(): ReactNode {
  const tenant = useTenant();
  const [, choose] = useSearchParam('customer');
  if (tenant) return <CustomerReport key={tenant} tenant={tenant} />;
  const picker = (
    <CustomerPicker
      label="Customer"
      hideLabel
      required
      placeholder="Choose a customer"
      value={null}
      onChange={choose}
    />
  );
  return (
    <Card>
      <Empty title="A compliance report is for one customer" action={picker}>
        It has each device’s state and last success, in the customer’s time zone.
      </Empty>
    </Card>
  );
}

function CustomerReport({ tenant }: { tenant: string }): ReactNode {
  const report = useInfiniteQuery({
    ...REPORT_QUERY,
    queryKey: ['compliance', tenant],
    async queryFn({ pageParam, signal }) {
      const query = { tenant, ...linesAfter(pageParam) };
      return (await client.GET('/api/reports/compliance', { params: { query }, signal })).data as Report;
    },
  });
  return (
    <Loaded query={report}>
      {({ pages }) => {
        const [summary] = pages as [Report];
        const { name, timezone, generated_at } = summary;
        // A device whose state changed between two pages is in both.
        const lines = new Map(pages.flatMap(({ items }) => items).map((line) => [line.device_id, line]));
        return (
          <div className="report">
            <Card
              title={`Compliance of ${name}`}
              description={`As at ${formatTime(generated_at, timezone)}. Times are in ${timezone}.`}
              actions={
                <ReportActions
                  report={report}
                  csv={`/api/reports/compliance.csv?${new URLSearchParams({ tenant })}`}
                />
              }
            >
              <Figures of={summary} />
              <Lines lines={[...lines.values()]} zone={timezone} />
              <MoreLines report={report} />
            </Card>
          </div>
        );
      }}
    </Loaded>
  );
}

function Figures({ of: { counts, storage, timezone } }: { of: Report }): ReactNode {
  const basis = `Of ${formatCount(counts.total, 'device')}`;
  return (
    <div className="figures">
      {(['compliant', 'failing', 'stale', 'never_backed_up'] as const).map((state) => {
        const { label, tone } = DEVICE_STATES[state];
        return (
          <Figure
            key={state}
            label={label}
            value={formatNumber(counts[state])}
            tone={counts[state] > 0 ? tone : undefined}
            basis={basis}
          />
        );
      })}
      <Figure
        label="Occupied in storage"
        value={storage && formatBytes(storage.bytes)}
        basis={
          storage ? `Sampled ${formatTime(storage.sampled_at, timezone)}` : 'Storage has not been sampled yet'
        }
      />
    </div>
  );
}

function Lines({ lines, zone }: { lines: Report['items']; zone: string }): ReactNode {
  return (
    <Table
      label="Devices, worst first"
      rows={lines}
      keyOf={({ device_id }) => device_id}
      empty={<Empty title="This customer has no devices" />}
      columns={[
        {
          header: 'Device',
          cell: ({ device_id, name, error, damaged, acknowledged_until: until }) => (
            <>
              <Link to={`/devices/${device_id}`}>{name}</Link>
              {damaged && <small data-tone="bad">Its backups are damaged.</small>}
              {error && <small>{error}</small>}
              {until && <small>Acknowledged until {formatTime(until, zone)}.</small>}
            </>
          ),
        },
        { header: 'State', cell: ({ state }) => <StateBadge state={state} /> },
        {
          header: 'Last success',
          minor: true,
          cell: (line) => <Time of={line.last_success_at} zone={zone} absent="Never" />,
        },
        { header: 'Age', cell: ({ age }) => age ?? NONE },
        {
          header: 'Proven restorable',
          minor: true,
          cell: (line) => <Time of={line.proven_restorable_at} zone={zone} style="date" absent="Not yet" />,
        },
      ]}
    />
  );
}
