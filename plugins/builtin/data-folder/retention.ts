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
/** Between two archives. It leaves room for a monthly schedule. */
const LONGEST_USUAL_GAP = 35 * DAY;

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
  const ages = agesOf(older, made);
  return older.filter((_, position) => ages[position]! > rule.value * DAY);
}

/**
 * A long gap between two archives may be a clock's leap, so it makes none older. Only the longest
 * is doubted, or a rare schedule's archives would never age.
 */
function agesOf(newestFirst: Dated[], made: Dated): number[] {
  let doubted = 0;
  return newestFirst.map(({ time }, position) => {
    const gap = (newestFirst[position - 1] ?? made).time.getTime() - time.getTime();
    if (gap > LONGEST_USUAL_GAP) doubted = Math.max(doubted, gap);
    return made.time.getTime() - time.getTime() - doubted;
  });
}
