import { BYTE_ORDER_MARK, csvRows } from '../../shared/csv.js';
import type { Scope } from '../access/principal.js';
import { monthOf } from '../capacity/monthly-usage.js';
import { usageReport, type CustomerUsage } from '../capacity/report.js';
import type { Context } from '../context.js';
import type { Page } from '../database/paging.js';
import { linesOf, localDay, type ComplianceLine, type ComplianceSummary } from './compliance.js';
import { timeWriter } from './local-times.js';

const LINES_AT_ONCE = 1000;

type Columns<Line> = Record<string, (line: Line) => string | number | boolean | null | undefined>;

/** A report as a file. It is read a page at a time, so its size does not matter. */
export interface CsvFile {
  filename: string;
  content: AsyncGenerator<string>;
}

async function* csvOf<Line>(
  columns: Columns<Line>,
  pageAt: (page: { cursor: string | undefined; limit: number }) => Promise<Page<Line>>,
): AsyncGenerator<string> {
  const cells = Object.values(columns);
  let head = BYTE_ORDER_MARK + csvRows([Object.keys(columns)]);
  let cursor: string | undefined;
  do {
    const { items, next } = await pageAt({ cursor, limit: LINES_AT_ONCE });
    yield head + csvRows(items.map((line) => cells.map((cell) => String(cell(line) ?? ''))));
    [head, cursor] = ['', next ?? undefined];
  } while (cursor !== undefined);
}

export function complianceCsv(context: Context, summary: ComplianceSummary): CsvFile {
  const { tenant, name, timezone, generated_at, storage } = summary;
  const local = timeWriter(timezone);
  const [generated, sampled] = [local(generated_at), local(storage?.sampled_at ?? null)];
  const columns: Columns<ComplianceLine> = {
    customer: () => name,
    device: (line) => line.name,
    state: (line) => line.state,
    last_success_at: (line) => local(line.last_success_at),
    age_hours: (line) => line.age_hours,
    age: (line) => line.age,
    stale_at: (line) => local(line.stale_at),
    proven_restorable_at: (line) => local(line.proven_restorable_at),
    damaged: (line) => line.damaged,
    acknowledged_until: (line) => local(line.acknowledged_until),
    error: (line) => line.error,
    customer_storage_bytes: () => storage?.bytes,
    storage_sampled_at: () => sampled,
    generated_at: () => generated,
  };
  // In the order of creation, the only one in which no device can move, and so be missed or listed twice.
  const content = csvOf(columns, (page) =>
    linesOf(context, tenant, { ...page, sort: 'created' }, new Date(generated_at)),
  );
  return { filename: `compliance-${localDay(summary)}.csv`, content };
}

export function usageCsv(context: Context, scope: Scope, name: string): CsvFile {
  const month = monthOf(name);
  const complete = month.end <= context.clock.now();
  const columns: Columns<CustomerUsage> = {
    month: () => name,
    complete: () => complete,
    customer: (line) => line.name,
    tenant: (line) => line.tenant,
    devices: (line) => line.devices,
    mean_bytes: (line) => line.mean_bytes,
    peak_bytes: (line) => line.peak_bytes,
    closing_bytes: (line) => line.closing_bytes,
    closing_at: (line) => line.closing_at?.toISOString(),
    days_sampled: (line) => line.days_sampled,
    missing_days: (line) => line.missing_days.join(' '),
  };
  return {
    filename: `usage-${name}.csv`,
    content: csvOf(columns, (page) => usageReport(context, scope, month, page)),
  };
}
