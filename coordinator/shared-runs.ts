import pLimit from 'p-limit';

/** Runs `task` one at a time. All who ask during a run share the next, so each gets one that began after it asked. */
export function sharedRuns<Result>(task: () => Promise<Result>): () => Promise<Result> {
  const inTurn = pLimit(1);
  let next: Promise<Result> | undefined;
  return () =>
    (next ??= inTurn(() => {
      next = undefined;
      return task();
    }));
}
