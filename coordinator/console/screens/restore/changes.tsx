import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { ONCE } from '../../api/pace.js';
import { nextFilledPage } from '../../api/pages.js';
import type { Item, Snapshot } from '../../api/types.js';
import { Badge, type Tone } from '../../ui/badge.js';
import { Checkbox } from '../../ui/fields.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { browseLink, keyOf, trailTo } from './place.js';
import { SnapshotChooser } from './snapshot-chooser.js';

type Change = Item<'/api/devices/{id}/snapshots/{snapshot}/diff'>['change'];

const SHOWN = 100;
const CHANGES: Record<Change, [string, Tone]> = {
  added: ['Added', 'good'],
  removed: ['Removed', 'bad'],
  modified: ['Modified', 'warning'],
  type: ['Other type', 'warning'],
  metadata: ['Metadata', 'neutral'],
};

/** What differs from another snapshot, by default the one of the same source before it. */
export function Changes({ id, snapshot }: { id: string; snapshot: Snapshot }): ReactNode {
  const [chosen, choose] = useState<Snapshot>();
  const query = { order: 'newest', source: snapshot.source, before: snapshot.time, limit: 1 } as const;
  const earlier = api.useQuery(
    'get',
    '/api/devices/{id}/snapshots',
    { params: { path: { id }, query } },
    ONCE,
  );
  const base = chosen ?? earlier.data?.items[0];
  return (
    <Card>
      <div className="card-header">
        <p>
          {base && (
            <>
              Compared with {base.source}, <Time of={base.time} />
            </>
          )}
        </p>
        <SnapshotChooser id={id} label="Compare with another" onChoose={choose} />
      </div>
      <Loaded query={earlier}>
        {() =>
          base ? (
            <Differences id={id} snapshot={snapshot.id} base={base.id} />
          ) : (
            <Empty title="It is the oldest snapshot of its source" />
          )
        }
      </Loaded>
    </Card>
  );
}

function Differences({ id, snapshot, base }: { id: string; snapshot: string; base: string }): ReactNode {
  const [withMetadata, setWithMetadata] = useState(false);
  const paging = usePaging({ base, metadata: withMetadata ? 'true' : 'false' }, SHOWN);
  const differences = useQuery({
    ...ONCE,
    staleTime: Infinity,
    queryKey: ['diff', id, snapshot, paging.query],
    queryFn: ({ signal }) =>
      nextFilledPage(paging.query.cursor, (cursor) => {
        const params = { path: { id, snapshot }, query: { ...paging.query, cursor } };
        return client.GET('/api/devices/{id}/snapshots/{snapshot}/diff', { params, signal });
      }),
  });
  return (
    <>
      <Checkbox
        label="Also changes of mode, owner or time alone"
        value={withMetadata}
        onChange={setWithMetadata}
      />
      <PagedTable
        label="Changes"
        query={differences}
        paging={paging}
        keyOf={keyOf}
        empty={<Empty title="Nothing changed" />}
        columns={[
          {
            header: 'Path',
            cell: (one) => (
              <Link
                className="path"
                to={browseLink(
                  id,
                  one.change === 'removed' ? base : snapshot,
                  one.type === 'dir' ? one : trailTo(one).at(-2),
                )}
              >
                {one.path}
                {one.type === 'dir' && '/'}
              </Link>
            ),
          },
          {
            header: 'Change',
            align: 'end',
            cell: ({ change }) => <Badge tone={CHANGES[change][1]}>{CHANGES[change][0]}</Badge>,
          },
        ]}
      />
    </>
  );
}
