import type { ReactNode } from 'react';
import { NONE } from '../../ui/format.js';
import { Time } from '../../ui/time.js';

const UNKNOWN_YEAR = '0001-';

/** A file's own time, which can be one that no browser can hold. */
export function Modified({ mtime }: { mtime: string }): ReactNode {
  if (mtime.startsWith(UNKNOWN_YEAR)) return NONE;
  return Number.isNaN(Date.parse(mtime)) ? mtime : <Time of={mtime} />;
}
