import { MAX_ATTEMPTS } from '../margins.js';
import { storedCommits, unsavedSources, type Failure, type Job, type Restored } from './job.js';

/** How an attempt ended: the agent said so, or it will never be heard from. */
export type Ending =
  | { how: 'reported'; failures: Failure[]; warnings: string[]; restored?: Restored }
  | { how: 'lost'; reason: string };

export interface Outcome {
  /** `pending` means another attempt. */
  state: 'succeeded' | 'failed' | 'pending';
  failures: Failure[];
}

/** The agent's word can fail a backup, but only the coordinator's own commits can make it a success. */
export function decideOutcome(job: Job, ending: Ending): Outcome {
  const failures = ending.how === 'reported' ? [...ending.failures] : [];
  const unsaved = unsavedSources(job);
  const allSaved = job.kind === 'backup' && unsaved.length === 0;
  const add = (source: string, code: string, message: string, permanent: boolean = true): void =>
    void failures.push({ source, code, message, permanent });

  if (ending.how === 'lost' && !allSaved) add('', 'attempt_lost', ending.reason, false);
  if (job.sources?.length === 0) add('', 'no_sources', 'The device has no sources. Add one, and run again.');
  if (failures.length === 0) {
    for (const { name } of unsaved) add(name, 'not_committed', 'The agent ended without saving this source.');
  }
  const saved = storedCommits(job);
  for (const { source, complete } of saved) {
    if (complete || failures.some((failure) => failure.source === source)) continue;
    add(source, 'snapshot_incomplete', 'Its snapshot lacks files that could not be read.');
  }

  if (failures.length === 0) return { state: 'succeeded', failures };
  // A retry skips saved sources, so it would hide a failure of theirs rather than mend it.
  const hopeless = failures.some(
    (failure) => failure.permanent || allSaved || saved.some(({ source }) => source === failure.source),
  );
  return { state: hopeless || job.attempts >= MAX_ATTEMPTS ? 'failed' : 'pending', failures };
}
