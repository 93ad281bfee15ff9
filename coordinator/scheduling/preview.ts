import { DateTime } from 'luxon';
import { DAY } from '../../shared/clock.js';

export interface LabelledZone {
  label: string;
  zone: string;
}

export interface ZoneReading extends LabelledZone {
  occurrences: { time: string; weekday: string }[];
  /** What the clock there shows at the first occurrence's time of day in UTC. */
  dst: { winter: string; summer: string } | null;
}

/** How the occurrences read in each distinct zone. A zone that comes twice keeps its first label. */
export function readInZones(occurrences: Date[], zones: LabelledZone[]): ZoneReading[] {
  const names = zones.map(({ zone }) => canonicalName(zone));
  return zones
    .filter((_, position) => names.indexOf(names[position] ?? '') === position)
    .map(({ label, zone }) => ({
      label,
      zone,
      occurrences: occurrences.map((occurrence) => {
        const local = DateTime.fromJSDate(occurrence, { zone }).setLocale('en-US');
        return { time: local.toFormat("yyyy-MM-dd'T'HH:mm:ssZZ"), weekday: local.toFormat('cccc') };
      }),
      dst: occurrences[0] ? seasonsOf(occurrences[0], zone) : null,
    }));
}

/** `Etc/UTC` and `utc` are UTC. */
function canonicalName(zone: string): string {
  return new Intl.DateTimeFormat('en-US', { timeZone: zone }).resolvedOptions().timeZone;
}

/** Summer is when clocks are ahead, in either hemisphere. Looks at each week of a year, for short seasons. */
function seasonsOf(occurrence: Date, zone: string): ZoneReading['dst'] {
  const weeks = Array.from({ length: 53 }, (_, week) =>
    DateTime.fromMillis(occurrence.getTime() + week * 7 * DAY, { zone, locale: 'en-US' }),
  ).sort((a, b) => a.offset - b.offset);
  const [winter, summer] = [weeks[0], weeks.at(-1)];
  if (!winter || !summer || winter.offset === summer.offset) return null;
  return { winter: winter.toFormat('HH:mm'), summer: summer.toFormat('HH:mm') };
}
