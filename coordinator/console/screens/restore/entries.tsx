import { useQuery } from '@tanstack/react-query';
import { Download, File, FileQuestion, Folder, History, Link2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { client } from '../../api/client.js';
import { ONCE } from '../../api/pace.js';
import { nextFilledPage } from '../../api/pages.js';
import type { Item } from '../../api/types.js';
import { DialogButton } from '../../ui/dialog.js';
import { formatBytes } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Empty, Notice } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Modified } from './modified.js';
import { browseLink, downloadLink, keyOf, nameOf, queryOf, trailTo, type Place } from './place.js';
import { Versions } from './versions.js';

type Entry = Item<'/api/devices/{id}/snapshots/{snapshot}/entries'>;

const SHOWN = 100;
const ICONS: Partial<Record<Entry['type'], typeof File>> = { file: File, dir: Folder, symlink: Link2 };

interface EntriesProps {
  id: string;
  snapshot: string;
  place: Place;
  /** What to search for below the place. */
  q: string | undefined;
  selected: Place[];
  onSelect: (selected: Place[]) => void;
}

export function Entries({ id, snapshot, place, q, selected, onSelect }: EntriesProps): ReactNode {
  const paging = usePaging({ ...queryOf(place), q }, SHOWN);
  const entries = useQuery({
    ...ONCE,
    staleTime: Infinity,
    queryKey: ['entries', id, snapshot, paging.query],
    async queryFn({ signal }) {
      const path = { id, snapshot };
      const unreadable: Place[] = [];
      const page = await nextFilledPage(paging.query.cursor, async (cursor) => {
        const query = { ...paging.query, cursor };
        if (!q)
          return client.GET('/api/devices/{id}/snapshots/{snapshot}/entries', {
            params: { path, query },
            signal,
          });
        const found = await client.GET('/api/devices/{id}/snapshots/{snapshot}/search', {
          params: { path, query: { ...query, q } },
          signal,
        });
        unreadable.push(...(found.data?.unreadable ?? []));
        return found;
      });
      return { ...page, unreadable };
    },
  });
  const unreadable = entries.data?.unreadable.map(({ path }) => path).join(', ');
  const keys = new Set(selected.map(keyOf));
  const toggle = (entry: Entry): void =>
    onSelect(
      keys.has(keyOf(entry)) ? selected.filter((one) => keyOf(one) !== keyOf(entry)) : [...selected, entry],
    );
  return (
    <>
      {unreadable && (
        <Notice tone="bad">These folders are damaged, and were not searched: {unreadable}</Notice>
      )}
      <PagedTable
        label={q ? 'Matches' : 'Files'}
        query={entries}
        paging={paging}
        keyOf={keyOf}
        empty={<Empty title={q ? 'Nothing matches' : 'This folder is empty'} />}
        columns={[
          {
            header: 'Name',
            cell: (entry) => (
              <div className="entry">
                <input
                  type="checkbox"
                  aria-label={`Select ${nameOf(entry)}`}
                  checked={keys.has(keyOf(entry))}
                  onChange={() => toggle(entry)}
                />
                <Name {...{ id, snapshot, entry }} withFolder={q !== undefined} />
              </div>
            ),
          },
          { header: 'Size', align: 'end', cell: ({ size }) => size !== undefined && formatBytes(size) },
          { header: 'Modified', align: 'end', minor: true, cell: ({ mtime }) => <Modified mtime={mtime} /> },
          {
            header: 'Actions',
            hideHeader: true,
            align: 'end',
            cell: (entry) => <Actions {...{ id, snapshot, entry }} />,
          },
        ]}
      />
    </>
  );
}

interface EntryProps {
  id: string;
  snapshot: string;
  entry: Entry;
}

function Name({ id, snapshot, entry, withFolder }: EntryProps & { withFolder: boolean }): ReactNode {
  const Icon = ICONS[entry.type] ?? FileQuestion;
  const name = <bdi>{nameOf(entry)}</bdi>;
  const folder = withFolder && trailTo(entry).at(-2);
  return (
    <>
      <Icon />
      <span className="path">
        {entry.type === 'dir' ? <Link to={browseLink(id, snapshot, entry)}>{name}</Link> : name}
        {entry.link_target !== undefined && <small> → {entry.link_target}</small>}
        {folder && (
          <small>
            {' '}
            in <Link to={browseLink(id, snapshot, folder)}>{folder.path}</Link>
          </small>
        )}
      </span>
    </>
  );
}

function Actions({ id, snapshot, entry }: EntryProps): ReactNode {
  const name = nameOf(entry);
  return (
    <>
      {entry.type === 'file' && (
        <DialogButton
          label={
            <>
              <History /> <span className="wide-only">Versions</span>
            </>
          }
          variant="quiet"
          aria-label={`Versions of ${name}`}
          title={`Versions of ${name}`}
          wide
        >
          {() => <Versions id={id} place={entry} />}
        </DialogButton>
      )}
      {(entry.type === 'file' || entry.type === 'dir') && (
        <a
          className="button quiet"
          download
          href={downloadLink(id, snapshot, entry)}
          aria-label={`Download ${name}`}
        >
          <Download /> <span className="wide-only">Download</span>
        </a>
      )}
    </>
  );
}
