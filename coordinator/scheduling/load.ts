import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { HOUR } from '../../shared/clock.js';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import { rosterOf } from '../fleet/roster.js';
import { runsByHour } from './occurrences.js';

const SCHEDULES_AT_ONCE = 500;

export interface HourLoad {
  start: Date;
  runs: number;
  /** Those of a schedule that is being considered, for one device. */
  candidate_runs: number;
}

/** How many backups fall due in each hour of the week that begins with the hour of `from`. */
export async function weeklyLoad(
  context: Context,
  scope: Scope,
  from: Date,
  candidate: string | null,
): Promise<HourLoad[]> {
  const start = new Date(Math.floor(from.getTime() / HOUR) * HOUR);
  const candidateRuns = candidate === null ? [] : runsByHour(candidate, start);
  const hours = Array.from({ length: 7 * 24 }, (_, hour) => ({
    start: new Date(start.getTime() + hour * HOUR),
    runs: 0,
    candidate_runs: candidateRuns[hour] ?? 0,
  }));
  const { schedules } = (await rosterOf(context)).tallyOf(scope);
  for (const batch of batchesOf([...schedules], SCHEDULES_AT_ONCE)) {
    for (const [schedule, devices] of batch) {
      const runs = runsByHour(schedule, start);
      hours.forEach((load, hour) => (load.runs += devices * (runs[hour] ?? 0)));
    }
    await yieldToOthers();
  }
  return hours;
}
