import { DAY, KIB } from '../../sdk/index.js';
import type { Retention } from './config.js';

export interface Dated {
  name: string;
  time: Date;
}

export interface StoredArchive extends Dated {
  bytes: number;
}

const SHRINKAGE = 10;
/** Below this, one log file can make such a difference. */
const LEAST_DWARFING_BYTES = 64 * KIB;

/**
 * An application that has lost its disk writes a few new files, so its folder is not empty.
 * The archives of that must not rotate the real ones away.
 */
export function dwarfs(archive: StoredArchive, made: StoredArchive): boolean {
  return archive.bytes >= Math.max(LEAST_DWARFING_BYTES, SHRINKAGE * made.bytes);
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
