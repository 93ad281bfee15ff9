import { HOUR } from '../../shared/clock.js';
import { nextOccurrence, nextOccurrences } from '../scheduling/occurrences.js';
import type { Device } from './devices.js';
import type { PlatformSettings } from './platform-settings.js';

const UNSCHEDULED_CADENCE_HOURS = 24;

export const TOLERANCE_SOURCES = ['schedule', 'device', 'default'] as const;

export interface Staleness {
  cadence_hours: number;
  tolerance_hours: number;
  tolerance_source: (typeof TOLERANCE_SOURCES)[number];
  /** Null until the device has completed a backup. */
  stale_at: Date | null;
}

type Timeline = Pick<Device, 'schedule' | 'staleness_hours' | 'last_success_at' | 'created_at'>;
type Defaults = Pick<PlatformSettings, 'default_staleness_hours'>;

/** The present plays no part, so the figures do not change with the day on which they are looked at. */
export function stalenessOf(device: Timeline, defaults: Defaults): Staleness {
  const { schedule, staleness_hours, last_success_at: success } = device;
  const cadence_hours =
    schedule === null ? UNSCHEDULED_CADENCE_HOURS : cadenceHours(schedule, success ?? device.created_at);
  const allowing = (hours: number, tolerance_source: Staleness['tolerance_source']): Staleness => ({
    cadence_hours,
    tolerance_hours: hours,
    tolerance_source,
    stale_at: success && hoursAfter(success, hours),
  });
  if (staleness_hours !== null) return allowing(staleness_hours, 'device');
  if (schedule === null) return allowing(defaultTolerance(defaults), 'default');

  const deduced = allowing(deducedTolerance(cadence_hours), 'schedule');
  if (!success || !deduced.stale_at) return deduced;
  // A schedule's own long gaps, such as a weekend, must not raise an alarm.
  const afterGap = hoursAfter(nextOccurrence(schedule, success), deduced.tolerance_hours - cadence_hours);
  return afterGap > deduced.stale_at ? { ...deduced, stale_at: afterGap } : deduced;
}

export function defaultTolerance({ default_staleness_hours }: Defaults): number {
  return default_staleness_hours ?? deducedTolerance(UNSCHEDULED_CADENCE_HOURS);
}

/** The median of the five intervals between six successive occurrences. */
function cadenceHours(schedule: string, from: Date): number {
  const times = nextOccurrences(schedule, from, 6).map((time) => time.getTime());
  const intervals = times.slice(1).map((time, position) => time - (times[position] ?? time));
  return (intervals.sort((a, b) => a - b)[2] ?? 0) / HOUR;
}

function deducedTolerance(cadence: number): number {
  return cadence * 1.5 + 6;
}

function hoursAfter(time: Date, hours: number): Date {
  return new Date(time.getTime() + Math.round(hours * HOUR));
}
