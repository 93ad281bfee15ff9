import pRetry from 'p-retry';
import { SECOND } from './clock.js';
import { isPassing } from './coded-error.js';

const FIRST_WAIT = SECOND / 4;
const LONGEST_WAIT = 30 * SECOND;

export interface RetryOptions {
  /** How long to go on trying, in milliseconds. */
  patience: number;
  signal?: AbortSignal;
  onFailure?: (error: Error) => void;
}

/** The one retry policy: growing, jittered waits, and only for errors that are known to pass. */
export function retry<T>(attempt: (number: number) => Promise<T>, options: RetryOptions): Promise<T> {
  return pRetry(attempt, {
    retries: Infinity,
    minTimeout: FIRST_WAIT,
    // The library caps a wait after it has jittered it, so a fixed cap would keep a fleet in step.
    maxTimeout: LONGEST_WAIT * (0.5 + Math.random() / 2),
    randomize: true,
    maxRetryTime: options.patience,
    signal: options.signal,
    shouldRetry: ({ error }) => isPassing(error),
    onFailedAttempt: ({ error }) => options.onFailure?.(error),
  });
}
