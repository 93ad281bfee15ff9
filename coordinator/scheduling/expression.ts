import { CronExpressionParser, type CronExpression } from 'cron-parser';
import { LRUCache } from 'lru-cache';
import { HOUR, MINUTE } from '../../shared/clock.js';
import { errors } from '../errors.js';

export const MAX_EXPRESSION_LENGTH = 500;

const MONTHS = 'january february march april may june july august september october november december';
const DAYS = 'sunday monday tuesday wednesday thursday friday saturday';

const FIELDS = [
  { key: 'minute', label: 'minute', least: 0, most: 59, size: 60, names: '' },
  { key: 'hour', label: 'hour', least: 0, most: 23, size: 24, names: '' },
  { key: 'dayOfMonth', label: 'day of month', least: 1, most: 31, size: 31, names: '' },
  { key: 'month', label: 'month', least: 1, most: 12, size: 12, names: MONTHS },
  { key: 'dayOfWeek', label: 'day of week', least: 0, most: 7, size: 7, names: DAYS },
] as const;

type Field = (typeof FIELDS)[number];

const SHORTHANDS = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);

/** The one validator. Gives the five fields to store, or null for on demand; throws `schedule_invalid`. */
export function normalizeSchedule(text: string): string | null {
  const typed = text.trim();
  if (typed === '') return null;
  if (typed.length > MAX_EXPRESSION_LENGTH) {
    throw errors.schedule_invalid(`it is longer than ${MAX_EXPRESSION_LENGTH} characters`);
  }
  const shorthand = SHORTHANDS.get(typed.toLowerCase());
  if (shorthand) return shorthand;
  if (typed.startsWith('@')) {
    throw errors.schedule_invalid(`${typed} is not one of ${[...SHORTHANDS.keys()].join(', ')}`);
  }

  const fields = typed.split(/\s+/);
  if (fields.length !== FIELDS.length) {
    const labels = FIELDS.map(({ label }) => label).join(', ');
    const found = fields.length === 1 ? '1 was' : `${fields.length} were`;
    throw errors.schedule_invalid(`it needs 5 fields (${labels}), and ${found} found`);
  }
  const schedule = fields.join(' ');
  if (plainForm(schedule).split(' ')[2] === '*') return schedule;
  refuseAmbiguousDays(schedule);
  try {
    // Each field is sound by now, so only a day of the month in the wrong month can fail.
    parseSchedule(schedule, new Date(0)).next();
  } catch {
    throw errors.schedule_invalid('it names a date that never comes');
  }
  return schedule;
}

/**
 * Here a day that matches either of two day fields is enough. In a crontab it must match both
 * if one of them merely starts with `*`.
 */
function refuseAmbiguousDays(schedule: string): void {
  const [minute, hour, dates = '', month, weekdays = ''] = schedule.toLowerCase().split(' ');
  if (dates === '*' || weekdays === '*') return;
  if (!dates.startsWith('*') && !weekdays.startsWith('*')) return;
  const isFull = (text: string, field: Field): boolean => valuesIn(text, field).length === field.size;
  if (isFull(dates, FIELDS[2]) && isFull(weekdays, FIELDS[4])) return;

  const either = [minute, hour, dates.replace(/^\*/, '1-31'), month, weekdays.replace(/^\*/, '0-6')];
  throw errors.schedule_invalid(
    'a crontab would run it only on days that match both day fields, as one starts with *, and bkp on days ' +
      `that match either. Write a plain * in one of the two, or "${either.join(' ')}" for either`,
  );
}

export function parseSchedule(schedule: string, currentDate: Date): CronExpression {
  return CronExpressionParser.parse(plainForm(schedule), { tz: 'UTC', currentDate });
}

const knownTimes = new LRUCache<string, number[]>({
  maxSize: 1_000_000,
  sizeCalculation: ({ length }) => length + 16,
});

/** When it runs on a day on which it runs at all: milliseconds after midnight, in order. */
export function timesOfDay(schedule: string): readonly number[] {
  let times = knownTimes.get(schedule);
  if (!times) {
    const [minutes = '', hours = ''] = schedule.split(' ');
    times = valuesIn(hours, FIELDS[1]).flatMap((hour) =>
      valuesIn(minutes, FIELDS[0]).map((minute) => hour * HOUR + minute * MINUTE),
    );
    knownTimes.set(schedule, times);
  }
  return times;
}

/** Lists of distinct numbers: cron-parser refuses `0,7` and `monday`, and accepts much that cron does not. */
export function plainForm(schedule: string): string {
  const texts = schedule.toLowerCase().split(' ');
  return FIELDS.map((field, position) => {
    const text = texts[position] ?? '';
    return text === '*' ? text : valuesIn(text, field).join(',');
  }).join(' ');
}

function valuesIn(text: string, field: Field): number[] {
  return [...new Set(text.split(',').flatMap((item) => valuesOf(item, field)))].sort((a, b) => a - b);
}

function valuesOf(item: string, field: Field): number[] {
  const refuse = (reason: string): Error =>
    errors.schedule_invalid(`${JSON.stringify(item)} in the ${field.label} field ${reason}`);
  const numberOf = (word: string): number => {
    const named = field.names.split(' ').findIndex((name) => word === name || word === name.slice(0, 3));
    if (named >= 0) return field.least + named;
    if (!/^\d+$/.test(word)) throw refuse('is not a number or a name that cron knows');
    const value = Number(word);
    if (value < field.least || value > field.most) throw refuse(`is outside ${field.least}-${field.most}`);
    return value;
  };

  const match = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(item);
  if (!match) throw refuse('is not a value, a range or a step');
  const [, from, to, stepText] = match;
  const step = Number(stepText ?? 1);
  if (step < 1 || step > field.size) throw refuse(`needs a step from 1 to ${field.size}`);

  const first = from === undefined ? field.least : numberOf(from);
  const single = from !== undefined && stepText === undefined;
  let last = to === undefined ? (single ? first : field.most) : numberOf(to);
  const isWeekday = field.key === 'dayOfWeek';
  if (isWeekday && last === 0 && first > 0) last = 7;
  if (first > last) throw refuse('runs backwards');

  const count = Math.floor((last - first) / step) + 1;
  const values = Array.from({ length: count }, (_, position) => first + position * step);
  return isWeekday ? values.map((day) => day % 7) : values;
}
