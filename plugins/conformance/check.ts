import { inspect, isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../shared/coded-error.js';
import type { Bench } from './bench.js';

export interface Check {
  name: string;
  /** The others need it to have run. */
  always?: true;
  /** Throws if the promise is broken. */
  run: () => Promise<void>;
}

export function demand(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new Error(otherwise);
}

export function demandSame(actual: unknown, expected: unknown, what: string): void {
  const show = (data: unknown): string =>
    inspect(data, { maxStringLength: 200, maxArrayLength: 10, breakLength: Infinity });
  demand(isDeepStrictEqual(actual, expected), `${what} ${show(actual)}, not ${show(expected)}`);
}

/** `cause`, if given, is what the error must mention. */
export async function demandFailure(run: Promise<unknown>, cause = ''): Promise<void> {
  const message = await run.then(() => undefined, messageOf);
  demand(message !== undefined, 'the run reported success');
  demand(message.includes(cause), `the run failed for another reason: ${message}`);
}

export async function demandResumed(bench: Bench): Promise<void> {
  demand(!(await bench.fixture.isPaused?.()), 'the service was left paused');
  demand(!(await bench.resumeOwed()), 'resume failed, or pause did not stop');
}

/** The backup must fail, with no snapshot and nothing left paused. */
export async function demandCleanFailure(
  bench: Bench,
  backUp: () => Promise<unknown>,
  cause?: string,
): Promise<void> {
  const before = await bench.snapshotCount();
  await demandFailure(backUp(), cause);
  demand((await bench.snapshotCount()) === before, 'a snapshot was saved');
  await demandResumed(bench);
}
