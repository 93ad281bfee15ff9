import { formatNumber } from '../../ui/format.js';

/** A cadence or a tolerance, in the unit that it is set in unless it is under an hour. */
export function formatHours(hours: number): string {
  return hours < 1 ? `${formatNumber(hours * 60)} min` : `${formatNumber(hours)} h`;
}
