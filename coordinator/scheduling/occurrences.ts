import { LRUCache } from 'lru-cache';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { parseSchedule, timesOfDay } from './expression.js';

// The library takes about 0.1 ms an occurrence, and a fleet asks the same few questions for many devices.
const nextDays = new LRUCache<string, number>({ max: 50_000 });

/** The first occurrence strictly after `after`, in UTC. */
export function nextOccurrence(schedule: string, after: Date): Date {
  const today = startOfDay(after);
  const times = timesOfDay(schedule);
  const later = times.find((time) => today + time > after.getTime());
  if (later !== undefined && firstDayFrom(schedule, today) === today) return new Date(today + later);
  return new Date(firstDayFrom(schedule, today + DAY) + (times[0] ?? 0));
}

export function nextOccurrences(schedule: string, after: Date, count: number): Date[] {
  let last = after;
  return Array.from({ length: count }, () => (last = nextOccurrence(schedule, last)));
}

/** The occurrences in the next 365 days, divided by 12. */
export function runsPerMonth(schedule: string, from: Date): number {
  const [start, end] = [from.getTime(), from.getTime() + 365 * DAY];
  const times = timesOfDay(schedule);
  let runs = 0;
  for (const day of daysBetween(schedule, start, end)) {
    const isWhole = day > start && day + DAY <= end;
    runs += isWhole ? times.length : times.filter((time) => day + time > start && day + time <= end).length;
  }
  return runs / 12;
}

/** The occurrences in each of the 168 hours from `start`, which is the start of an hour. */
export function runsByHour(schedule: string, start: Date): number[] {
  const runs = new Array<number>(7 * 24).fill(0);
  for (const day of daysBetween(schedule, start.getTime(), start.getTime() + 7 * DAY)) {
    for (const time of timesOfDay(schedule)) {
      const hour = Math.floor((day + time - start.getTime()) / HOUR);
      if (hour >= 0 && hour < runs.length) runs[hour] = (runs[hour] ?? 0) + 1;
    }
  }
  return runs;
}

function* daysBetween(schedule: string, start: number, end: number): Generator<number> {
  let day = firstDayFrom(schedule, startOfDay(new Date(start)));
  for (; day <= end; day = firstDayFrom(schedule, day + DAY)) yield day;
}

/** The first midnight from `day` on that begins a day on which the schedule runs. */
function firstDayFrom(schedule: string, day: number): number {
  const dates = schedule.split(' ').slice(2).join(' ');
  if (dates === '* * *') return day;
  const key = `${day} ${dates}`;
  let found = nextDays.get(key);
  if (found === undefined) {
    found = parseSchedule(`0 0 ${dates}`, new Date(day - MINUTE))
      .next()
      .getTime();
    nextDays.set(key, found);
  }
  return found;
}

function startOfDay(time: Date): number {
  return Math.floor(time.getTime() / DAY) * DAY;
}
