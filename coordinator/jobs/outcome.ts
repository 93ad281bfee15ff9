import { MAX_ATTEMPTS, MAX_INTERRUPTIONS } from '../margins.js';
import { storedCommits, unsavedSources, type Failure, type Job, type Restored } from './job.js';

/**
 * How an attempt ended: the agent said so, or it will never be heard from. It is `lost` if the agent came back
 * without it, `hung` if it stood still on a device that was online, and `interrupted` if the device went away.
 */
export type Ending =
  | { how: 'reported'; failures: Failure[]; warnings: string[]; left_out?: string[]; restored?: Restored }
  | { how: 'lost' | 'hung' | 'interrupted'; reason: string };

export const REVOKED: Ending = { how: 'interrupted', reason: 'The agent was revoked during the run.' };

const LIVE_RESTORE_CUT_SHORT =
  'The service may be restored wholly, partly or not at all. Look at it before you restore again.';

export interface Outcome {
  /** `pending` means another attempt. */
  state: 'succeeded' | 'failed' | 'pending';
  failures: Failure[];
  interruptions: number;
}

/** The agent's word can fail a backup, but only the coordinator's own commits can make it a success. */
export function decideOutcome(job: Job, ending: Ending): Outcome {
  const failures = ending.how === 'reported' ? [...ending.failures] : [];
  const unsaved = unsavedSources(job);
  const allSaved = job.kind === 'backup' && unsaved.length === 0;
  const add = (source: string, code: string, message: string, permanent: boolean = true): void =>
    void failures.push({ source, code, message, permanent });

  if (ending.how !== 'reported' && !allSaved) add('', `attempt_${ending.how}`, ending.reason, false);
  if (job.sources?.length === 0) add('', 'no_sources', 'The device has no sources. Add one, and run again.');
  if (failures.length === 0) {
    for (const { name } of unsaved) add(name, 'not_committed', 'The agent ended without saving this source.');
  }
  const saved = storedCommits(job);
  for (const { source, complete } of saved) {
    if (complete || failures.some((failure) => failure.source === source)) continue;
    add(source, 'snapshot_incomplete', 'Its snapshot lacks files that could not be read.');
  }

  const interruptions = (job.interruptions ?? 0) + (ending.how === 'interrupted' ? 1 : 0);
  if (failures.length === 0) return { state: 'succeeded', failures, interruptions };
  // Trying again by itself could apply half of the data twice, or wipe what was written since.
  if (job.restore?.live) {
    if (ending.how !== 'reported') add('', 'live_restore_cut_short', LIVE_RESTORE_CUT_SHORT);
    return { state: 'failed', failures, interruptions };
  }
  // A retry skips saved sources, so it would hide a failure of theirs rather than mend it.
  const hopeless = failures.some(
    (failure) => failure.permanent || allSaved || saved.some(({ source }) => source === failure.source),
  );
  const exhausted = job.attempts - interruptions >= MAX_ATTEMPTS || interruptions >= MAX_INTERRUPTIONS;
  return { state: hopeless || exhausted ? 'failed' : 'pending', failures, interruptions };
}
