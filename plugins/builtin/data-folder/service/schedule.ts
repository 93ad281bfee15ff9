import { DAY, HOUR } from '../../../sdk/index.js';

const CATCH_UP_WINDOW = DAY;
/** A day, the hour that a change of clocks adds, and an hour for the run. */
const OVERDUE_AFTER = DAY + 2 * HOUR;

/**
 * The first daily run after `after`, in the process's zone. Date gives each day exactly one: a time
 * that the clocks skip moves forward by the gap, and of one that they repeat it takes the first.
 */
export function nextRunAfter(after: Date, time: string): Date {
  const [hours, minutes] = time.split(':').map(Number);
  for (let days = 0; ; days++) {
    const run = new Date(after.getFullYear(), after.getMonth(), after.getDate() + days, hours, minutes);
    if (run > after) return run;
  }
}

/** Whether a run that fell due while we were down is still made. A restored `backup.json` implies older ones. */
export function isWorthMakingUp(due: Date, now: Date): boolean {
  return due <= now && now.getTime() - due.getTime() <= CATCH_UP_WINDOW;
}

/** Only a clock that has since been set back plans a run this far ahead. */
export function isImplausible(due: Date, now: Date): boolean {
  return due.getTime() - now.getTime() > OVERDUE_AFTER;
}

/** `marks` are the last success and the time when the daily run was switched on. */
export function isOverdue(marks: (string | undefined)[], now: Date): boolean {
  const times = marks.filter((mark) => mark !== undefined).map((mark) => Date.parse(mark));
  return times.length > 0 && now.getTime() - Math.max(...times) > OVERDUE_AFTER;
}
