import { DAY } from '../../sdk/index.js';
import type { Retention } from './config.js';

export interface Dated {
  name: string;
  time: Date;
}

/**
 * The archives to delete once `made` has succeeded. Those dated after it stay and are not counted,
 * so that a clock that was once wrong cannot push out the real ones.
 */
export function planRetention<Archive extends Dated>(
  archives: Archive[],
  made: Dated,
  rule: Retention,
): Archive[] {
  const older = archives
    .filter(({ time }) => time < made.time)
    .sort((a, b) => b.time.getTime() - a.time.getTime());
  if (rule.mode === 'count') return older.slice(rule.value - 1);
  return older.filter(({ time }) => made.time.getTime() - time.getTime() > rule.value * DAY);
}
