import { onTestFinished } from 'vitest';

let keeper: (() => void)[] | undefined;

/** Closes something when the test ends, unless it was opened inside `outlivingTests`. */
export function whenDone(close: () => void) {
  if (keeper) keeper.push(close);
  else onTestFinished(close);
}

/** For what a whole file shares: the way to close each thing that `open` opens is added to `closers`. */
export async function outlivingTests<Result>(closers: (() => void)[], open: () => Promise<Result>) {
  keeper = closers;
  try {
    return await open();
  } finally {
    keeper = undefined;
  }
}
