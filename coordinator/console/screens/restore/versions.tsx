import { useQuery } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { client } from '../../api/client.js';
import { ONCE } from '../../api/pace.js';
import { nextFilledPage } from '../../api/pages.js';
import { formatBytes, formatCount } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Empty, Notice } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { Modified } from './modified.js';
import { browseLink, downloadLink, queryOf, trailTo, type Place } from './place.js';
import { shortId } from './snapshot-link.js';

const SNAPSHOTS_AT_ONCE = 200;

/** Each content that a path has had. */
export function Versions({ id, place }: { id: string; place: Place }): ReactNode {
  const paging = usePaging(queryOf(place), SNAPSHOTS_AT_ONCE);
  const versions = useQuery({
    ...ONCE,
    queryKey: ['versions', id, paging.query],
    async queryFn({ signal }) {
      let hidden = 0;
      const page = await nextFilledPage(paging.query.cursor, async (cursor) => {
        const params = { path: { id }, query: { ...paging.query, cursor } };
        const found = await client.GET('/api/devices/{id}/versions', { params, signal });
        hidden += found.data?.unreadable.length ?? 0;
        return found;
      });
      return { ...page, hidden };
    },
  });
  const hidden = versions.data?.hidden ?? 0;
  return (
    <>
      {hidden > 0 && <Notice tone="bad">Damage hides it in {formatCount(hidden, 'snapshot')}.</Notice>}
      <PagedTable
        label="Versions"
        query={versions}
        paging={paging}
        empty={<Empty title="No older snapshot has it" />}
        columns={[
          {
            header: 'Last backed up',
            cell: (version) => (
              <>
                <Link to={browseLink(id, version.snapshot, trailTo(place).at(-2))}>
                  <Time of={version.last_seen_at} />
                </Link>
                <small>
                  {version.source}, since <Time of={version.first_seen_at} style="date" />
                </small>
              </>
            ),
          },
          { header: 'Modified', minor: true, cell: ({ mtime }) => <Modified mtime={mtime} /> },
          { header: 'Size', align: 'end', cell: ({ size }) => formatBytes(size) },
          {
            header: 'Download',
            hideHeader: true,
            align: 'end',
            cell: ({ snapshot, type }) =>
              type === 'file' && (
                <a
                  className="button quiet"
                  download
                  href={downloadLink(id, snapshot, place)}
                  aria-label={`Download from ${shortId(snapshot)}`}
                >
                  <Download /> <span className="wide-only">Download</span>
                </a>
              ),
          },
        ]}
      />
    </>
  );
}
