import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { ONCE } from '../../api/pace.js';
import type { Answer, Job } from '../../api/types.js';
import type { Tone } from '../../ui/badge.js';
import { Button } from '../../ui/button.js';
import { formatCount } from '../../ui/format.js';
import { Loaded } from '../../ui/states.js';
import { isOpen } from './job-progress.js';

type Attempt = Answer<'/api/jobs/{id}/log'>['attempts'][number];

const TONES: Partial<Record<string, Tone>> = { warn: 'warning', error: 'bad' };
const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });

export function JobLog({ job }: { job: Job }): ReactNode {
  const request = { params: { path: { id: job.id } } };
  const log = api.useQuery('get', '/api/jobs/{id}/log', request, { ...ONCE, staleTime: 0 });
  return (
    <section className="stack tight" aria-label="Log">
      <Loaded query={log}>
        {({ attempts }) =>
          attempts.length === 0 ? (
            <small>There is no log. Logs are kept for 30 days.</small>
          ) : (
            attempts.toReversed().map((attempt) => <AttemptLog key={attempt.attempt} {...attempt} />)
          )
        }
      </Loaded>
      {isOpen(job) && (
        <div>
          <Button isPending={log.isFetching} onPress={() => void log.refetch()}>
            Refresh the log
          </Button>
        </div>
      )}
    </section>
  );
}

function AttemptLog({ attempt, errors, lines, lines_left_out }: Attempt): ReactNode {
  if (errors.length + lines.length === 0) return null;
  return (
    <>
      <h3>Log of attempt {attempt}</h3>
      <pre className="log">
        {lines.map(({ time, level, source, message }, place) => (
          <span key={place} data-tone={TONES[level]}>
            <time className="muted" dateTime={time}>
              {clock.format(new Date(time))}
            </time>{' '}
            {source && `${source}: `}
            {message}
          </span>
        ))}
        {errors.map((error, place) => (
          <span key={place} data-tone="bad">
            {error}
          </span>
        ))}
      </pre>
      {lines_left_out > 0 && (
        <small>{formatCount(lines_left_out, 'line')} from the middle were not kept.</small>
      )}
    </>
  );
}
