import { createHash } from 'node:crypto';

export const GLOBALS = 'globals.sql';

export const dumpNameOf = (database: string): string => `${encodeURIComponent(database)}.dump`;

/** What a live restore calls the new database until it is whole, and the old one until it is dropped. */
export function workNameOf(database: string, stage: 'restoring' | 'replaced'): string {
  return `bkp_${stage}_${createHash('sha256').update(database).digest('hex').slice(0, 16)}`;
}

export const isWorkName = (name: string): boolean => /^bkp_(restoring|replaced)_[0-9a-f]{16}$/.test(name);
