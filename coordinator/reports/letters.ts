import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Attachment } from 'nodemailer';
import prettyBytes from 'pretty-bytes';
import { KIND_TITLES } from '../../shared/alert-titles.js';
import { MIB } from '../../shared/sizes.js';
import type { Scope } from '../access/principal.js';
import { monthOf } from '../capacity/monthly-usage.js';
import { usageReport } from '../capacity/report.js';
import type { Context } from '../context.js';
import { counted, grouped } from '../counted.js';
import { localTime, type Letter } from '../delivery/letter.js';
import { SEVERITY } from '../fleet/state.js';
import { linesOf, summaryOf, type ComplianceLine } from './compliance.js';
import { complianceCsv, usageCsv, type CsvFile } from './csv.js';

const MOST_LINES = 100;
/** A larger file is compressed, since mail servers refuse large messages. */
const LARGEST_PLAIN_FILE = 2 * MIB;

const size = (bytes: number | null): string => (bytes === null ? 'No sample' : prettyBytes(bytes));

export async function complianceLetter(context: Context, tenant_id: string): Promise<Letter> {
  const summary = await summaryOf(context, tenant_id);
  const { name, timezone: zone, counts, storage } = summary;
  const now = new Date(summary.generated_at);
  const { items, next } = await linesOf(context, tenant_id, { sort: 'state', limit: MOST_LINES }, now);
  const local = (time: string): string => localTime(new Date(time), zone);
  const rows = items.map((line) => ({
    tone: SEVERITY[line.state],
    cells: [
      line.state === 'compliant' ? 'Compliant' : KIND_TITLES[line.state],
      line.name,
      line.last_success_at === null ? 'None' : local(line.last_success_at),
      line.age ?? '',
    ],
    detail: remarksOn(line, local),
    path: `/devices/${line.device_id}`,
  }));
  const note =
    next === null ? undefined : `These are the first ${MOST_LINES}. The attached file has every device.`;
  return {
    subject: `Compliance of ${name}: ${grouped(counts.compliant)} of ${grouped(counts.total)} compliant`,
    paragraphs: [
      `At ${local(summary.generated_at)}: ${grouped(counts.failing)} failing, ${grouped(counts.stale)} stale, ` +
        `${grouped(counts.never_backed_up)} never backed up.`,
      storage
        ? `Occupied in storage: ${size(storage.bytes)}, as sampled at ${local(storage.sampled_at)}.`
        : 'Storage has not been sampled yet.',
    ],
    sections:
      rows.length === 0
        ? []
        : [
            {
              title: 'Devices, worst first',
              columns: ['State', 'Device', 'Last success', 'Age'],
              rows,
              note,
            },
          ],
    zone,
    path: `/reports?customer=${tenant_id}`,
    attachments: [await attached(complianceCsv(context, summary))],
  };
}

function remarksOn(
  { error, damaged, acknowledged_until: until }: ComplianceLine,
  local: (time: string) => string,
): string | undefined {
  const remarks = [
    damaged && 'Its backups are damaged.',
    until && `Acknowledged until ${local(until)}.`,
    error,
  ];
  return remarks.filter(Boolean).join(' ') || undefined;
}

export async function usageLetter(context: Context, scope: Scope, month: string): Promise<Letter> {
  const { items, next } = await usageReport(context, scope, monthOf(month), { limit: MOST_LINES });
  const rows = items.map(
    ({ name, devices, mean_bytes, peak_bytes, closing_bytes, days_sampled, missing_days }) => ({
      cells: [
        name,
        grouped(devices),
        size(mean_bytes),
        size(peak_bytes),
        size(closing_bytes),
        String(days_sampled),
      ],
      detail: missing_days.length > 0 ? `No sample on ${counted(missing_days.length, 'day')}.` : undefined,
    }),
  );
  const columns = ['Customer', 'Devices', 'Mean', 'Peak', 'Closing', 'Days sampled'];
  const note =
    next === null ? undefined : `These are the first ${MOST_LINES}. The attached file has every customer.`;
  return {
    subject: `Storage usage in ${month}`,
    paragraphs: [
      rows.length > 0
        ? 'What backups occupied in storage, from daily samples. The month is in UTC, and a day without a sample is not filled in.'
        : 'No customer existed in that month.',
    ],
    sections: rows.length === 0 ? [] : [{ title: 'By customer', columns, rows, note }],
    path: `/reports?tab=usage&month=${month}`,
    attachments: [await attached(usageCsv(context, scope, month))],
  };
}

async function attached({ filename, content: pieces }: CsvFile): Promise<Attachment> {
  const content = await buffer(Readable.from(pieces));
  if (content.length <= LARGEST_PLAIN_FILE)
    return { filename, content, contentType: 'text/csv; charset=utf-8' };
  return {
    filename: `${filename}.gz`,
    content: await promisify(gzip)(content),
    contentType: 'application/gzip',
  };
}
