import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { client } from '../../api/client.js';
import { ONCE } from '../../api/pace.js';
import type { Snapshot } from '../../api/types.js';
import { useSearchParam } from '../../layout/address.js';
import { formatBytes, formatCount } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card, Page } from '../../ui/page.js';
import { Empty, Loaded, Notice } from '../../ui/states.js';
import { Tabs } from '../../ui/tabs.js';
import { Time } from '../../ui/time.js';
import { isRetired, useDevice, type AnyDevice } from '../devices/use-device.js';
import { Changes } from './changes.js';
import { Files } from './files.js';
import { homeOf, type Place } from './place.js';
import { SnapshotChooser } from './snapshot-chooser.js';
import { shortId } from './snapshot-link.js';
import { SnapshotMarks } from './snapshot-table.js';
import './restore.css';

export default function Browser(): ReactNode {
  const { id = '' } = useParams();
  const [chosen] = useSearchParam('snapshot');
  const [source] = useSearchParam('source');
  const device = useDevice(id);
  // Asked once, or a backup that ends meanwhile would take the place of the one being looked at.
  const snapshot = useQuery({
    ...ONCE,
    gcTime: 0,
    queryKey: ['snapshot', id, chosen ?? { source }],
    queryFn: () => findSnapshot(id, chosen, source),
    placeholderData: (last) => (last?.id === chosen ? last : undefined),
  });
  return (
    <Page
      title={device.data ? `Backups of ${device.data.name}` : 'Backups'}
      parent={{ to: '/restore', label: 'Restore' }}
      description={device.data?.tenant_name}
      actions={
        <Link className="button" to={`/devices/${id}`}>
          Go to the device
        </Link>
      }
    >
      <Loaded query={device}>
        {(owner) => (
          <Loaded query={snapshot}>
            {(found) =>
              found ? (
                <SnapshotView key={found.id} device={owner} snapshot={found} />
              ) : (
                <Card>
                  <Empty title={source ? `${source} has no snapshots` : 'It has no snapshots'} />
                </Card>
              )
            }
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}

/** By default the newest, of one source or of any. */
async function findSnapshot(id: string, snapshot?: string, source?: string): Promise<Snapshot | null> {
  if (snapshot) {
    return (
      (await client.GET('/api/devices/{id}/snapshots/{snapshot}', { params: { path: { id, snapshot } } }))
        .data ?? null
    );
  }
  const query = { order: 'newest', source, limit: 1 } as const;
  return (
    (await client.GET('/api/devices/{id}/snapshots', { params: { path: { id }, query } })).data?.items[0] ??
    null
  );
}

function SnapshotView({ device, snapshot }: { device: AnyDevice; snapshot: Snapshot }): ReactNode {
  const [path, setPath] = useSearchParam('path');
  const [path_base64, setBytes] = useSearchParam('path_base64');
  const [, setSnapshot] = useSearchParam('snapshot');
  const place: Place = path ? { path, path_base64 } : homeOf(snapshot);
  function choose({ id, source }: Snapshot): void {
    setSnapshot(id);
    if (source === snapshot.source) return;
    setPath(null);
    setBytes(null);
  }
  return (
    <>
      <Card>
        <div className="card-header">
          <div>
            <h2>
              {snapshot.source}, <Time of={snapshot.time} /> <SnapshotMarks {...snapshot} />
            </h2>
            <p className="muted">
              Snapshot <code>{shortId(snapshot.id)}</code>: {formatCount(snapshot.files, 'file')},{' '}
              {formatBytes(snapshot.bytes_total)}
            </p>
          </div>
          <SnapshotChooser id={device.id} label="Choose another snapshot" onChoose={choose} />
        </div>
        <OtherSources device={device} shown={snapshot.source} />
        {snapshot.damage?.paths && (
          <Notice tone="bad">
            <details>
              <summary>Damage in storage has cost it {formatCount(snapshot.damage.files, 'file')}.</summary>
              <pre>{snapshot.damage.paths.join('\n')}</pre>
            </details>
          </Notice>
        )}
      </Card>
      <Tabs
        label="This snapshot"
        tabs={[
          {
            id: 'files',
            label: 'Files',
            content: <Files device={device} snapshot={snapshot} place={place} />,
          },
          { id: 'changes', label: 'Changes', content: <Changes id={device.id} snapshot={snapshot} /> },
        ]}
      />
    </>
  );
}

function OtherSources({ device, shown }: { device: AnyDevice; shown: string }): ReactNode {
  const others = isRetired(device) ? [] : device.sources.filter(({ name }) => name !== shown);
  if (others.length === 0) return null;
  return (
    <small className="row">
      The newest of its other sources:
      {others.map(({ name }) => (
        <Link key={name} to={`/restore/${device.id}?${new URLSearchParams({ source: name })}`}>
          {name}
        </Link>
      ))}
    </small>
  );
}
