import fc from 'fast-check';
import { expect } from 'vitest';
import { describeTree } from './compare.js';
import { edits, RandomTree } from './random-tree.js';
import { Workbench } from './workbench.js';

/** bkp and stock restic take turns to back up a changing tree, and each restores what the other saved. */
export async function checkRandomHistories(runs: { seed: number; numRuns: number }) {
  await fc.assert(
    fc.asyncProperty(edits, edits, edits, async (first, second, third) => {
      const bench = await Workbench.with();
      const tree = new RandomTree(bench.source);

      first.forEach((edit) => tree.apply(edit));
      const original = describeTree(bench.source);
      const { snapshot } = await bench.backup();

      second.forEach((edit) => tree.apply(edit));
      await bench.restic('backup', bench.source);
      await bench.expectRestoresSource();

      third.forEach((edit) => tree.apply(edit));
      await bench.backup();
      await bench.expectRestoresSource();
      expect(await bench.restoredByRestic()).toEqual(describeTree(bench.source));
      expect(await bench.restoredByRestic(snapshot)).toEqual(original);
      await bench.restic('check', '--read-data');
    }),
    { ...runs, endOnFailure: true },
  );
}
