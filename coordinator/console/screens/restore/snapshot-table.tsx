import { keepPreviousData } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { Snapshot } from '../../api/types.js';
import { Badge } from '../../ui/badge.js';
import { TextField, useSettled } from '../../ui/fields.js';
import { formatBytes, formatCount, formatNumber, formatTime } from '../../ui/format.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { BeforeField, momentOf } from './before-field.js';
import { SnapshotLink } from './snapshot-link.js';

const SHOWN = 20;

/** A device's snapshots, newest first. */
export function SnapshotTable({
  id,
  action,
}: {
  id: string;
  action?: (snapshot: Snapshot) => ReactNode;
}): ReactNode {
  const [before, setBefore] = useState('');
  const [source, setSource] = useState('');
  const filter = { before: momentOf(before), source: useSettled(source.trim()) || undefined };
  const paging = usePaging({ ...filter, order: 'newest' }, SHOWN);
  const request = { params: { path: { id }, query: paging.query } };
  const snapshots = api.useQuery('get', '/api/devices/{id}/snapshots', request, {
    placeholderData: keepPreviousData,
  });
  const names = new Set(snapshots.data?.items.map((snapshot) => snapshot.source));
  return (
    <>
      <div className="toolbar">
        <TextField
          label="Source"
          placeholder="Any"
          list={`sources-${id}`}
          value={source}
          onChange={setSource}
        />
        <datalist id={`sources-${id}`}>
          {[...names].map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <BeforeField label="Made before" value={before} onChange={setBefore} />
      </div>
      <PagedTable
        label="Snapshots"
        query={snapshots}
        paging={paging}
        empty={<Empty title={before || source ? 'No snapshot matches' : 'No snapshots yet'} />}
        columns={[
          {
            header: 'Snapshot',
            cell: (snapshot) => (
              <>
                <Time of={snapshot.time} /> <SnapshotMarks {...snapshot} />
                <small>
                  <SnapshotLink device={id} snapshot={snapshot.id} /> {snapshot.source}
                </small>
              </>
            ),
          },
          { header: 'Files', align: 'end', minor: true, cell: ({ files }) => formatNumber(files) },
          { header: 'Size', align: 'end', minor: true, cell: ({ bytes_total }) => formatBytes(bytes_total) },
          {
            header: 'Added to storage',
            align: 'end',
            minor: true,
            cell: ({ bytes_stored }) => formatBytes(bytes_stored),
          },
          action !== undefined && { header: 'Actions', hideHeader: true, align: 'end', cell: action },
        ]}
      />
    </>
  );
}

export function SnapshotMarks({ complete, pinned, expires_at, restorable, damage }: Snapshot): ReactNode {
  return (
    <>
      {!complete && <Badge tone="warning">Incomplete</Badge>} {pinned && <Badge tone="busy">Pinned</Badge>}{' '}
      {expires_at && <Badge>Expires {formatTime(expires_at, null, 'day')}</Badge>}{' '}
      {damage && (
        <Badge tone="bad">{restorable ? `${formatCount(damage.files, 'file')} lost` : 'Lost'}</Badge>
      )}
    </>
  );
}
