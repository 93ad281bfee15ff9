import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from './button.js';
import { Loaded, type Query } from './states.js';

export const PAGE_SIZE = 50;

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** For numbers and buttons. */
  align?: 'end';
  /** Left out at phone width. */
  minor?: boolean;
  /** For a column of buttons, whose header only screen readers need. */
  hideHeader?: boolean;
  /** Makes the header a button that sorts by this column. */
  sort?: { order: 'ascending' | 'descending' | undefined; toggle: () => void };
}

export interface TableProps<Row> {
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
            {columns.map(({ header, align, minor, hideHeader, sort }) => (
              <th key={header} scope="col" data-align={align} data-minor={minor} aria-sort={sort?.order}>
                {sort ? (
                  <button type="button" onClick={sort.toggle}>
                    {header}
                  </button>
                ) : (
                  <span className={hideHeader ? 'unseen' : undefined}>{header}</span>
                )}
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
  return (
    <>
      <Loaded query={query}>{({ items }) => <Table {...table} rows={items} />}</Loaded>
      <CursorPager paging={paging} next={query.data?.next} />
    </>
  );
}

/** `next` is undefined while the page loads. Its button stays enabled then, or it would lose the focus. */
export function CursorPager(props: { paging: Paging<unknown>; next: string | null | undefined }): ReactNode {
  const { next } = props;
  const { trail, setTrail } = props.paging;
  return (
    <Pager
      page={trail.length}
      hasNext={next === undefined ? trail.length > 0 : next !== null}
      onPrevious={() => setTrail(trail.slice(0, -1))}
      onNext={() => next && setTrail([...trail, next])}
    />
  );
}

interface PagerProps {
  /** From 0. */
  page: number;
  hasNext: boolean;
  onPrevious: () => void;
  onNext: () => void;
}

/** Nothing, where there is only one page. */
export function Pager({ page, hasNext, onPrevious, onNext }: PagerProps): ReactNode {
  if (page === 0 && !hasNext) return null;
  return (
    <div className="pager">
      <span className="muted">Page {page + 1}</span>
      <Button isDisabled={page === 0} onPress={onPrevious}>
        <ChevronLeft /> Previous
      </Button>
      <Button isDisabled={!hasNext} onPress={onNext}>
        Next <ChevronRight />
      </Button>
    </div>
  );
}
