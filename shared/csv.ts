import { stringify } from 'csv-stringify/sync';

/**
 * A spreadsheet runs a cell that starts with one of these. Where it expects other separators than the
 * file has, a cell can also start after one of those, whatever the quotes say.
 */
const CELL_START = String.raw`(^|[;\t\r\n])`;
const FORMULA = String.raw`(?='*[ "]*[=+\-@＝＋－＠])`;

const UNMARKED = new RegExp(CELL_START + FORMULA, 'g');
const MARKED = new RegExp(`${CELL_START}'${FORMULA}`, 'g');

/** Without it, Excel reads UTF-8 as the local code page. */
export const BYTE_ORDER_MARK = '\uFEFF';

/** Puts the apostrophe that means "text" before whatever could run as a formula. */
export function markAsText(cell: string): string {
  return cell.replace(UNMARKED, "$1'");
}

/** Undoes `markAsText`. */
export function unmark(cell: string): string {
  return cell.replace(MARKED, '$1');
}

/** Lines of CSV that are safe to open in a spreadsheet. */
export function csvRows(rows: string[][]): string {
  return stringify(
    rows.map((cells) => cells.map(markAsText)),
    { record_delimiter: 'windows', quoted_match: /[;\t\r\n]/ },
  );
}
