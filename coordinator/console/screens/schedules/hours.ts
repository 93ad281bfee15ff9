import type { Device } from '../../api/types.js';
import { formatNumber } from '../../ui/format.js';

/** A cadence or a tolerance, in the unit that it is set in unless it is under an hour. */
export function formatHours(hours: number): string {
  return hours < 1 ? `${formatNumber(hours * 60)} min` : `${formatNumber(hours)} h`;
}

export function toleranceSourceOf({ tolerance_source, inherited }: Device): string {
  const set = inherited.includes('staleness_hours') ? 'set by its profile' : 'set on the device';
  return { schedule: 'deduced from its schedule', device: set, default: 'the platform’s default' }[
    tolerance_source
  ];
}

export function formatTolerance(device: Device): string {
  return `${formatHours(device.tolerance_hours)}, ${toleranceSourceOf(device)}`;
}
