import { FixedOffsetZone, IANAZone } from 'luxon';
import { MINUTE } from '../../shared/clock.js';

/** Zones change their offset on a quarter hour. */
const STEADY = 15 * MINUTE;

/**
 * Writes times as `2027-01-31 09:17:00+09:00`. It asks the zone once for each quarter hour, since that is
 * most of the cost of a report on 100,000 devices.
 */
export function timeWriter(zone: string): (time: string | null) => string {
  const offsets = new Map<number, number>();
  return (time) => {
    if (time === null) return '';
    const instant = Date.parse(time);
    const quarter = Math.floor(instant / STEADY);
    const offset = offsets.get(quarter) ?? IANAZone.create(zone).offset(instant);
    offsets.set(quarter, offset);
    const local = new Date(instant + offset * MINUTE).toISOString().slice(0, 19).replace('T', ' ');
    return local + FixedOffsetZone.instance(offset).formatOffset(instant, 'short');
  };
}
