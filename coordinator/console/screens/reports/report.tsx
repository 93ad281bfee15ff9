import { useMutation, type InfiniteData, type UseInfiniteQueryResult } from '@tanstack/react-query';
import { Download, Printer } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { Button } from '../../ui/button.js';
import { formatNumber } from '../../ui/format.js';
import { toastFailure } from '../../ui/toast.js';

/** A report is as at one time, so it is not refreshed while it is read. It is drawn up anew when it is opened. */
export const REPORT_QUERY = {
  initialPageParam: undefined as string | undefined,
  getNextPageParam: ({ next }: { next: string | null }) => next ?? undefined,
  refetchInterval: false,
  gcTime: 0,
  meta: { settled: true },
} as const;

/** The first lines come quickly, and the rest in few requests. */
export function linesAfter(cursor: string | undefined): { cursor: string | undefined; limit: number } {
  return { cursor, limit: cursor === undefined ? 100 : 1000 };
}

/** More would stall the browser. The file has them all. */
const MOST_LINES = 5000;

type Report = UseInfiniteQueryResult<InfiniteData<{ items: unknown[] }>, unknown>;

const linesIn = ({ data }: Pick<Report, 'data'>): number =>
  data?.pages.reduce((sum, { items }) => sum + items.length, 0) ?? 0;

/** Printing first fetches the lines that are not on screen yet. */
export function ReportActions({ report, csv }: { report: Report; csv: string }): ReactNode {
  const { mutate, isPending, isSuccess, submittedAt } = useMutation({
    async mutationFn() {
      let whole: Pick<Report, 'data' | 'hasNextPage'> = report;
      while (whole.hasNextPage && linesIn(whole) < MOST_LINES)
        whole = await report.fetchNextPage({ throwOnError: true });
    },
    onError: toastFailure,
  });
  // An effect runs once the lines are on the page.
  const printed = useRef(0);
  useEffect(() => {
    if (!isSuccess || report.isFetching || printed.current === submittedAt) return;
    printed.current = submittedAt;
    print();
  }, [isSuccess, report.isFetching, submittedAt]);
  return (
    <>
      <Button isPending={isPending} onPress={() => mutate()}>
        <Printer /> Print
      </Button>
      <a className="button" href={csv} download>
        <Download /> CSV
      </a>
    </>
  );
}

/** Says, also on paper, that lines are left out. */
export function MoreLines({ report }: { report: Report }): ReactNode {
  if (!report.hasNextPage) return null;
  const shown = linesIn(report);
  return (
    <div className="row">
      <span className="muted">These are the first {formatNumber(shown)}. The CSV file has them all.</span>
      {shown < MOST_LINES && (
        <span className="no-print">
          <Button isPending={report.isFetchingNextPage} onPress={() => void report.fetchNextPage()}>
            Show more
          </Button>
        </span>
      )}
    </div>
  );
}
