import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from './button.js';
import { Loaded, type Query } from './states.js';

const PAGE_SIZE = 50;

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** For numbers and buttons. */
  align?: 'end';
  /** Left out at phone width. */
  minor?: boolean;
  /** For a column of buttons, whose header only screen readers need. */
  hideHeader?: boolean;
}

interface TableProps<Row> {
  label: string;
  /** One that is `false` is left out. The first names its row. */
  columns: (Column<Row> | false)[];
  /** By default a row's `id`, or else its place. */
  keyOf?: (row: Row) => string | number;
  /** Shown in place of a table without rows. */
  empty?: ReactNode;
}

export function Table<Row extends object>(props: TableProps<Row> & { rows: readonly Row[] }): ReactNode {
  const { label, rows, keyOf, empty } = props;
  const columns = props.columns.filter((column) => column !== false);
  if (rows.length === 0 && empty) return empty;
  return (
    // It takes focus so that the keyboard can scroll it sideways.
    <div className="table" role="group" aria-label={label} tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ header, align, minor, hideHeader }) => (
              <th key={header} scope="col" data-align={align} data-minor={minor}>
                <span className={hideHeader ? 'unseen' : undefined}>{header}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={keyOf?.(row) ?? ('id' in row ? String(row.id) : place)}>
              {columns.map(({ header, cell, align, minor }) => (
                <td key={header} data-align={align} data-minor={minor}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export interface Paging<Filter> {
  /** The filter with `cursor` and `limit`, for the request. */
  query: Filter & { cursor: string | undefined; limit: number };
  /** The cursors that led here. */
  trail: string[];
  setTrail: (trail: string[]) => void;
}

/** Where a list is, by the API's cursors. It starts again from the first page when the filter changes. */
export function usePaging<const Filter extends object>(filter: Filter, limit = PAGE_SIZE): Paging<Filter> {
  const key = JSON.stringify(filter);
  const [place, setPlace] = useState({ key, trail: [] as string[] });
  const trail = place.key === key ? place.trail : [];
  return {
    query: { ...filter, cursor: trail.at(-1), limit },
    trail,
    setTrail: (next) => setPlace({ key, trail: next }),
  };
}

interface PagedTableProps<Row> extends TableProps<Row> {
  query: Query<{ items: Row[]; next: string | null }>;
  paging: Paging<unknown>;
}

/** One page of a list, with its loading, error and empty states. */
export function PagedTable<Row extends object>({ query, paging, ...table }: PagedTableProps<Row>): ReactNode {
  const { trail, setTrail } = paging;
  const next = query.data?.next;
  return (
    <>
      <Loaded query={query}>{({ items }) => <Table {...table} rows={items} />}</Loaded>
      {(next || trail.length > 0) && (
        <div className="pager">
          <span className="muted">Page {trail.length + 1}</span>
          <Button isDisabled={trail.length === 0} onPress={() => setTrail(trail.slice(0, -1))}>
            <ChevronLeft /> Previous
          </Button>
          <Button
            isDisabled={Boolean(query.data) && !next}
            onPress={() => next && setTrail([...trail, next])}
          >
            Next <ChevronRight />
          </Button>
        </div>
      )}
    </>
  );
}
