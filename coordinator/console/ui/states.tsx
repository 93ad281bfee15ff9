import type { ReactNode } from 'react';
import { messageOf } from '../../../shared/coded-error.js';
import { hasStatus } from '../api/client.js';
import type { Tone } from './badge.js';
import { Button } from './button.js';
import { Age } from './time.js';

/** What is needed of a `useQuery`. */
export interface Query<Data> {
  data: Data | undefined;
  error: unknown;
  dataUpdatedAt: number;
  refetch: () => unknown;
}

interface LoadedProps<Data> {
  query: Query<Data>;
  children: (data: Data) => ReactNode;
}

/** Shows a query's answer, or that it is loading, or why it failed. An answer that is out of date says so. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  const { data, error, dataUpdatedAt } = query;
  const isFinal = hasStatus(error, 403) || hasStatus(error, 404);
  if (error && (data === undefined || isFinal)) {
    const retry = <Button onPress={() => void query.refetch()}>Try again</Button>;
    return <Failure error={error} action={!isFinal && retry} />;
  }
  if (data === undefined) return <Loading />;
  return (
    <>
      {error ? (
        <Notice tone="warning">
          {messageOf(error)} This is as it was <Age of={new Date(dataUpdatedAt).toISOString()} />.
        </Notice>
      ) : null}
      {children(data)}
    </>
  );
}

export function Loading(): ReactNode {
  return (
    <div className="loading" role="status" aria-label="Loading" data-state="loading">
      <span />
      <span />
      <span />
    </div>
  );
}

interface MessageProps {
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ title, action, children }: MessageProps & { title: string }): ReactNode {
  return (
    <div className="empty" data-state="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Notice({ tone = 'neutral', action, children }: MessageProps & { tone?: Tone }): ReactNode {
  return (
    <div className="notice" data-tone={tone}>
      <div>{children}</div>
      {action}
    </div>
  );
}

/** Nothing, unless there is an error. */
export function Failure({ error, action }: { error: unknown; action?: ReactNode }): ReactNode {
  if (!error) return null;
  return (
    <div className="notice" data-tone="bad" data-state="error" role="alert">
      <div>{messageOf(error)}</div>
      {action}
    </div>
  );
}
