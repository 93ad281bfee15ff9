import { errors } from '../errors.js';
import { INHERIT } from '../fleet/fields.js';
import type { Row } from './sheet.js';

/** An empty cell leaves the schedule to the profile, so "on demand whatever the profile says" needs a word. */
export const ON_DEMAND = 'none';

/** What a CSV row's text means, as the values that a JSON row would give. */
export function valuesOfCells(cells: Row['values'], delimiter: string): Row['values'] {
  const { customer, name, schedule, staleness_hours, paths, profile, retention, sources } = cells as Partial<
    Record<keyof Row['values'], string>
  >;
  return {
    customer,
    name,
    ...(schedule !== undefined && {
      schedule: schedule.toLowerCase() === ON_DEMAND ? null : schedule || INHERIT,
    }),
    ...(staleness_hours !== undefined && { staleness_hours: hoursIn(staleness_hours, delimiter) }),
    ...(profile !== undefined && { profile: profile || null }),
    ...(retention !== undefined && { retention: retention ? jsonIn('retention', retention) : null }),
    // Empty cells leave sources alone: a gap in a sheet must not stop a device's backups.
    ...(paths && { paths }),
    ...(sources && { sources: jsonIn('sources', sources) }),
  };
}

/** Takes a decimal point or comma, and refuses a number that reads differently in different countries. */
export function hoursIn(cell: string, delimiter = ','): number | null {
  if (cell === '') return null;
  const text = cell.normalize('NFKC').replace(/(?<=\d)[\s'’](?=\d{3}\b)/g, '');
  // Where commas separate the cells, a point is a decimal point.
  const eitherWay = delimiter === ',' ? /^[1-9]\d{0,2},\d{3}$/ : /^[1-9]\d{0,2}[.,]\d{3}$/;
  if (eitherWay.test(text)) {
    const [whole, fraction] = text.split(/[.,]/);
    const choices = `${whole}${fraction} or ${whole}.${fraction}0`;
    throw errors.invalid_request(`staleness_hours: "${cell}" can be read in two ways. Write ${choices}`);
  }
  const grouped = /^\d{1,3}([.,])\d{3}(?!\1)[.,]\d+$/.exec(text);
  const plain = (grouped ? text.replace(/[.,]/, '') : text).replace(',', '.');
  if (/^\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain)) return Number(plain);
  throw errors.invalid_request(`staleness_hours: "${cell}" is not a number of hours, such as 36 or 1.5`);
}

function jsonIn(field: string, cell: string): unknown {
  try {
    return JSON.parse(cell);
  } catch {
    throw errors.invalid_request(`${field}: must be JSON, as an export writes it`);
  }
}
