import { CsvError, parse, type Options } from 'csv-parse/sync';
import { errors } from '../errors.js';
import { unmark } from '../../shared/csv.js';
import { fieldNamed, MAX_ROWS, type Field, type Sheet } from './sheet.js';

const DELIMITERS = [',', ';', '\t', '|'];
/** How far down the header may be, below titles and empty rows. */
const MAX_LINES_TO_HEADER = 50;
const MAX_HEADER_LENGTH = 10_000;
/** Spreadsheets export rows that are only formatted, so these may be many more than the devices. */
const MAX_RECORDS = 1_100_000;
const MAX_CELLS = 10_000_000;

const LENIENT: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
};

interface Header {
  line: number;
  offset: number;
  delimiter: string;
  fields: (Field | undefined)[];
}

/** Reads CSV as spreadsheets and people write it. Rows are numbered as a spreadsheet shows them. */
export function readTable(text: string): Sheet {
  const { line, offset, delimiter, fields } = findHeader(text);
  const twice = fields.find((field, position) => field && fields.indexOf(field) < position);
  if (twice) throw errors.import_unreadable(`two of its columns mean ${twice}`);
  const [titles = [], ...records] = parseRecords(text.slice(offset), delimiter, line);

  const rows = records.flatMap((record, position) => {
    const cells = record.map((cell) => unmark(cell.trim()));
    const repeatsHeader = record.length === titles.length && record.every((cell, at) => cell === titles[at]);
    if (repeatsHeader || cells.every((cell) => cell === '')) return [];
    const named = fields.flatMap((field, at) => (field ? [[field, cells[at] ?? ''] as const] : []));
    const values = Object.fromEntries(named);
    const overflows = cells.slice(fields.length).some((cell) => cell !== '');
    const problem = overflows
      ? `it has more cells than the header. Put quotes round any that holds ${JSON.stringify(delimiter)}`
      : asideIn(values);
    return { row: line + position + 1, values, problem };
  });
  if (rows.length > MAX_ROWS) throw errors.import_too_large(MAX_ROWS);
  const ignored = titles.filter((title, at) => !fields[at] && title.trim() !== '');
  return { rows, ignored, delimiter };
}

/** Sheets have totals and remarks among their rows, which must not become devices unnoticed. */
function asideIn({
  name = '',
  customer,
  schedule,
  paths,
  profile,
  sources,
}: Record<string, string>): string | undefined {
  const looksLikeOne = /^((grand |sub-?)?totals?|sum)(:.*)?$|^(#|```)/i.test(name);
  if (!looksLikeOne || [customer, schedule, paths, profile, sources].some(Boolean)) return undefined;
  return 'it looks like a total or a remark. If it is a device, give it a schedule, paths or a profile';
}

function parseRecords(text: string, delimiter: string, firstRow: number): string[][] {
  let cells = 0;
  for (let at = text.indexOf(delimiter); at >= 0; at = text.indexOf(delimiter, at + 1)) cells++;
  if (cells > MAX_CELLS) throw errors.import_unreadable(`it has more than ${MAX_CELLS} cells`);
  let records: string[][];
  try {
    records = parse(text, { ...LENIENT, delimiter, to: MAX_RECORDS });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw errors.import_unreadable(
      `a quote in row ${firstRow + Number(error.records)} is not closed as it should be`,
    );
  }
  if (records.length === MAX_RECORDS) throw errors.import_too_large(MAX_ROWS);
  return records;
}

/** The line and the delimiter that give `name` and the most other known columns. The first wins a tie. */
function findHeader(text: string): Header {
  const known = (header?: Header): number => header?.fields.filter(Boolean).length ?? 0;
  let best: Header | undefined;
  let line = 0;
  for (const { 1: content = '', index: offset } of text.matchAll(/([^\r\n]*)(?:\r\n|\n|\r|$)/g)) {
    if (++line > MAX_LINES_TO_HEADER) break;
    if (content.length > MAX_HEADER_LENGTH) continue;
    for (const delimiter of DELIMITERS) {
      const [cells = []] = parse(content, { ...LENIENT, delimiter, skip_records_with_error: true });
      const header = { line, offset, delimiter, fields: cells.map(fieldNamed) };
      if (header.fields.includes('name') && known(header) > known(best)) best = header;
    }
  }
  if (best) return best;
  throw errors.import_unreadable(
    `none of its first ${MAX_LINES_TO_HEADER} lines is a header with a "name" column`,
  );
}
