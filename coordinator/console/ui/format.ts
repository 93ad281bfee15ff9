import prettyBytes from 'pretty-bytes';
import { DAY, HOUR, MINUTE, SECOND } from '../../../shared/clock.js';

/** What stands for a value that there is none of. */
export const NONE = '—';

export const VIEWER_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

const numbers = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

export function formatNumber(value: number): string {
  return numbers.format(value);
}

/** As in "1 device" and "1,200 devices". */
export function formatCount(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

export function formatBytes(bytes: number | null | undefined, { signed = false } = {}): string {
  return typeof bytes === 'number' ? prettyBytes(Math.round(bytes), { signed }) : NONE;
}

/** In its largest unit of which there are two, rounded down, as the coordinator words it. */
export function formatSpan(milliseconds: number): string {
  if (milliseconds >= 2 * DAY) return formatCount(Math.floor(milliseconds / DAY), 'day');
  if (milliseconds >= 2 * HOUR) return formatCount(Math.floor(milliseconds / HOUR), 'hour');
  if (milliseconds >= MINUTE) return formatCount(Math.floor(milliseconds / MINUTE), 'minute');
  return formatCount(Math.floor(milliseconds / SECOND), 'second');
}

/** As in "3 days ago" and "in 5 hours". */
export function formatAge(time: string, now: number): string {
  const passed = now - Date.parse(time);
  if (Math.abs(passed) < MINUTE) return passed < -5 * SECOND ? 'within a minute' : 'just now';
  return passed > 0 ? `${formatSpan(passed)} ago` : `in ${formatSpan(-passed)}`;
}

const STYLES = {
  day: { day: 'numeric', month: 'short' },
  date: { day: 'numeric', month: 'short', year: 'numeric' },
  time: {
    day: 'numeric',
    month: 'short',
    year: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    timeZoneName: 'short',
  },
} satisfies Record<string, Intl.DateTimeFormatOptions>;

export type TimeStyle = keyof typeof STYLES;

// Making a formatter takes far longer than using one, and a table has hundreds of times.
const formatters = new Map<string, Intl.DateTimeFormat>();

/** As in "2 Jan 2027, 18:30 CET". A time of day always names its zone. */
export function formatTime(time: string | number, zone?: string | null, style: TimeStyle = 'time'): string {
  const timeZone = zone ?? VIEWER_ZONE;
  const key = `${style} ${timeZone}`;
  const formatter = formatters.get(key) ?? new Intl.DateTimeFormat('en-GB', { ...STYLES[style], timeZone });
  formatters.set(key, formatter);
  return formatter.format(new Date(time));
}

/** The API's explanations are fragments, which start small and may lack a full stop. */
export function asSentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? '' : '.');
}
