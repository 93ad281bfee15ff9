import type { ReactNode } from 'react';
import { client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Job } from '../../api/types.js';
import { ActionButton } from '../../ui/action.js';
import { formatBytes, formatCount } from '../../ui/format.js';
import { Age } from '../../ui/time.js';

export const JOB_KINDS: Record<Job['kind'], string> = { backup: 'Backup', restore: 'Restore' };

const PHASES: Partial<Record<string, string>> = {
  pause: 'Pausing',
  archive: 'Reading',
  verify: 'Checking',
  resume: 'Resuming',
  commit: 'Committing',
  retention: 'Tidying',
  restore: 'Restoring',
};

export function isOpen({ state }: Job): boolean {
  return state === 'pending' || state === 'running';
}

export function CancelButton({ job }: { job: Job }): ReactNode {
  if (!useMay('job:run') || !isOpen(job)) return null;
  const cancel = (): Promise<unknown> =>
    client.POST('/api/jobs/{id}/cancel', { params: { path: { id: job.id } } });
  return <ActionButton action={cancel}>Cancel {job.kind}</ActionButton>;
}

/** Where a pending or running job stands. `waitsFor` is what keeps a pending one back, if that is known. */
export function JobProgress({ job, waitsFor }: { job: Job; waitsFor?: string }): ReactNode {
  if (job.state === 'pending') {
    return (
      <p className="muted">
        Queued <Age of={job.queued_at} />. {waitsFor && `It waits for ${waitsFor}. `}
        {job.not_before && (
          <>
            Attempt {job.attempts + 1} is due <Age of={job.not_before} />.
          </>
        )}
      </p>
    );
  }
  const { source = '', phase = '', files_done = 0, bytes_done = 0, bytes_total = 0 } = job.progress ?? {};
  const hasTotal = bytes_total >= bytes_done && bytes_total > 0;
  return (
    <div className="stack tight">
      {hasTotal && (
        <progress aria-label={`Progress of the ${job.kind}`} value={bytes_done} max={bytes_total} />
      )}
      <p className="muted">
        {source &&
          `${PHASES[phase] ?? 'Working on'} ${source}: ${formatCount(files_done, 'file')}, ${formatBytes(bytes_done)}` +
            (hasTotal ? ` of ${formatBytes(bytes_total)}. ` : '. ')}
        Started <Age of={job.started_at} />.
      </p>
    </div>
  );
}
