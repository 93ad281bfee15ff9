import {
  getCoreRowModel,
  getPaginationRowModel,
  getSortedRowModel,
  useReactTable,
} from '@tanstack/react-table';
import { useState, type ReactNode } from 'react';
import { PAGE_SIZE, Pager, Table, type Column, type TableProps } from './table.js';

const ORDERS = { asc: 'ascending', desc: 'descending' } as const;

interface SortedTableProps<Row> extends Omit<TableProps<Row>, 'columns'> {
  /** The same array for as long as its content is, as a query's answer is. */
  rows: Row[];
  columns: (Column<Row> & { sortBy?: (row: Row) => string | number })[];
}

/** For a list that is all here already: it is sorted and paged in the browser. */
export function SortedTable<Row extends object>({
  rows,
  columns,
  ...rest
}: SortedTableProps<Row>): ReactNode {
  const [keys] = useState(() => columns.map(({ header, sortBy }) => ({ id: header, accessorFn: sortBy })));
  const model = useReactTable({
    data: rows,
    columns: keys,
    initialState: { pagination: { pageSize: PAGE_SIZE } },
    getCoreRowModel: getCoreRowModel(),
    getSortedRowModel: getSortedRowModel(),
    getPaginationRowModel: getPaginationRowModel(),
  });
  const sortable = columns.map((column) => {
    const key = model.getColumn(column.header);
    if (!column.sortBy || !key) return column;
    const order = key.getIsSorted();
    return {
      ...column,
      sort: { order: order ? ORDERS[order] : undefined, toggle: () => key.toggleSorting() },
    };
  });
  return (
    <>
      <Table {...rest} columns={sortable} rows={model.getRowModel().rows.map(({ original }) => original)} />
      <Pager
        page={model.getState().pagination.pageIndex}
        hasNext={model.getCanNextPage()}
        onPrevious={model.previousPage}
        onNext={model.nextPage}
      />
    </>
  );
}
