import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { PACE } from '../../api/pace.js';
import { DialogButton } from '../../ui/dialog.js';
import { Select } from '../../ui/fields.js';
import { formatBytes } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { AsOf } from '../../ui/time.js';

const PERIODS = { 1: 'Last day', 7: 'Last 7 days', 30: 'Last 30 days', 90: 'Last 90 days' };
const SHOWN = 10;

/** The devices that added most to a customer's storage, and each one's folders. */
export function GrowthCard({ tenant }: { tenant: string }): ReactNode {
  const [days, setDays] = useState(7);
  const request = { params: { query: { tenant, days, limit: SHOWN } } };
  const growth = api.useQuery('get', '/api/storage/growth', request, { refetchInterval: PACE.slow });
  const mayReadFiles = useMay('files:read');
  const period = (
    <Select<string>
      label="Period"
      hideLabel
      options={PERIODS}
      value={String(days)}
      onChange={(one) => setDays(Number(one))}
    />
  );
  return (
    <Card title="Where growth comes from" actions={period}>
      <Loaded query={growth}>
        {({ devices, bytes_stored: total, as_of }) => (
          <>
            <Table
              label="Growth by device"
              rows={devices}
              empty={<Empty title="No backup added anything in this period" />}
              columns={[
                {
                  header: 'Device',
                  cell: ({ device_id, name }) => <Link to={`/devices/${device_id}`}>{name}</Link>,
                },
                {
                  header: 'Share',
                  minor: true,
                  cell: (one) => (
                    <progress aria-label={`Share of ${one.name}`} value={one.bytes_stored} max={total} />
                  ),
                },
                { header: 'Added', align: 'end', cell: (one) => formatBytes(one.bytes_stored) },
                {
                  header: 'In first backups',
                  align: 'end',
                  minor: true,
                  cell: (one) => formatBytes(one.first_snapshot_bytes || null),
                },
                mayReadFiles && {
                  header: 'Folders',
                  hideHeader: true,
                  align: 'end',
                  cell: ({ device_id, name, deleted }) =>
                    !deleted && (
                      <DialogButton
                        label="Folders"
                        aria-label={`Folders of ${name}`}
                        title={`Growth of ${name}`}
                      >
                        {() => <Folders id={device_id} days={days} />}
                      </DialogButton>
                    ),
                },
              ]}
            />
            <small>
              {total > 0 && `All its backups added ${formatBytes(total)}. What was freed is not taken off. `}
              <AsOf time={as_of} />
            </small>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Folders({ id, days }: { id: string; days: number }): ReactNode {
  const request = { params: { path: { id }, query: { days } } };
  // Reading the names of folders is audited.
  const growth = api.useQuery('get', '/api/devices/{id}/growth', request, {
    refetchInterval: false,
    meta: { settled: true },
  });
  return (
    <Loaded query={growth}>
      {({ folders, other_bytes }) => (
        <>
          <Table
            label="Growth by folder"
            rows={folders}
            empty={<Empty title="No folder stands out" />}
            columns={[
              { header: 'Folder', cell: ({ path }) => <code>{path}</code> },
              { header: 'Source', cell: ({ source }) => source },
              { header: 'Added', align: 'end', cell: ({ bytes_stored }) => formatBytes(bytes_stored) },
            ]}
          />
          <small>First backups, scattered changes and indexes added {formatBytes(other_bytes)}.</small>
        </>
      )}
    </Loaded>
  );
}
