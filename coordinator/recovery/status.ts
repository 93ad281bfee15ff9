import { z } from 'zod';
import { isoOrNull, timeField } from '../api/route.js';
import type { Context } from '../context.js';
import { readSingleton } from '../database/singletons.js';
import { SAVE_THE_KEY } from '../keys/saved.js';
import { readCopyState } from './changes.js';
import { hasUncopiedChanges } from './pace.js';

export const recoveryStatusSchema = z.object({
  master_key_saved_at: timeField.nullable().describe('When someone last proved that they hold a copy of it'),
  copied_at: timeField.nullable().describe('When the newest copy of the database was made'),
  changes_waiting: z.boolean().describe('Whether a change that matters is not yet in a copy'),
  copy_problem: z.string().nullable(),
  deletion_hold: z.object({ since: timeField, reason: z.string() }).nullable(),
  warnings: z.array(z.string()).describe('What an admin should do, in words'),
});

export type RecoveryStatus = z.infer<typeof recoveryStatusSchema>;

export async function recoveryStatus(context: Context): Promise<RecoveryStatus> {
  const [savedAt, hold, state] = await Promise.all([
    readSingleton(context.db, 'master_key_saved_at'),
    readSingleton(context.db, 'deletion_hold'),
    readCopyState(context),
  ]);
  const warnings = [
    !savedAt && SAVE_THE_KEY,
    state.problem !== null && `The database could not be copied to storage. ${state.problem}`,
    hold &&
      `All deletion is on hold, so storage only grows. ${hold.reason} ` +
        'Check retention and pins, then run "bkp-coordinator recovery release".',
  ];
  return {
    master_key_saved_at: isoOrNull(savedAt),
    copied_at: isoOrNull(state.copied_at),
    changes_waiting: hasUncopiedChanges(state),
    copy_problem: state.problem,
    deletion_hold: hold ? { ...hold, since: hold.since.toISOString() } : null,
    warnings: warnings.filter((warning) => typeof warning === 'string'),
  };
}
