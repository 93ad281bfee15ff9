import { DateTime } from 'luxon';
import { DAY, HOUR, MINUTE } from '../../shared/clock.js';
import { counted } from '../counted.js';
import type { Device } from './devices.js';
import type { Staleness } from './staleness.js';
import type { State } from './state.js';

const CADENCE_NAMES = new Map([
  [1, 'hourly'],
  [24, 'daily'],
  [168, 'weekly'],
]);

export interface Situation extends Staleness, Pick<Device, 'schedule' | 'last_run' | 'last_success_at'> {
  state: State;
  agent: 'online' | 'offline' | 'none';
}

const AGENT_NOTES = { online: '', offline: '; the device is offline', none: '; no agent is enrolled' };

/** One sentence on why a device is in its state. Dates are as in `zone`. */
export function explain(situation: Situation, now: Date, zone: string): string {
  const { state, last_run, last_success_at, stale_at, agent } = situation;
  const ago = (time: Date): string => ageInWords(now.getTime() - time.getTime());
  const success = last_success_at ? `last success ${ago(last_success_at)}` : 'no backup has completed yet';

  if (last_run?.failure) {
    return `${success}; the last run failed ${ago(last_run.finished_at)}: ${last_run.failure.message}`;
  }
  if (stale_at === null) {
    return `${success}${situation.schedule === null ? '; it has no schedule' : ''}${AGENT_NOTES[agent]}`;
  }
  const date = dateInWords(stale_at, now, zone);
  const verdict = state === 'stale' ? `stale since ${date}${AGENT_NOTES[agent]}` : `not stale before ${date}`;
  return `${success}; ${expectation(situation)}, so ${verdict}`;
}

function expectation({ tolerance_source, tolerance_hours, cadence_hours }: Staleness): string {
  if (tolerance_source === 'schedule') {
    return CADENCE_NAMES.get(cadence_hours) ?? `every ${spanInWords(cadence_hours * HOUR)}`;
  }
  const tolerance = counted(Number(tolerance_hours.toPrecision(6)), 'hour');
  return tolerance_source === 'device'
    ? `a tolerance of ${tolerance}`
    : `on demand, with ${tolerance} by default`;
}

export function ageInWords(milliseconds: number): string {
  return milliseconds < MINUTE ? 'just now' : `${spanInWords(milliseconds)} ago`;
}

export function spanInWords(milliseconds: number): string {
  if (milliseconds >= 2 * DAY) return counted(Math.floor(milliseconds / DAY), 'day');
  if (milliseconds >= 2 * HOUR) return counted(Math.floor(milliseconds / HOUR), 'hour');
  return counted(Math.round(milliseconds / MINUTE), 'minute');
}

/** With the year only if it is another, and the time of day only if it is near. */
function dateInWords(time: Date, now: Date, zone: string): string {
  const local = DateTime.fromJSDate(time, { zone }).setLocale('en-US');
  const year = local.year === DateTime.fromJSDate(now, { zone }).year ? '' : ' yyyy';
  const near = Math.abs(time.getTime() - now.getTime()) < 2 * DAY;
  return local.toFormat(`d MMMM${year}${near ? " 'at' HH:mm ZZZZ" : ''}`);
}
