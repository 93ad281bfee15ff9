import fc from 'fast-check';
import { expect } from 'vitest';
import { BkpError } from '../../shared/coded-error.js';

export interface Fuzzer {
  /** `parse` may throw a coded error and no other, and asserts what must hold of a value. Some input must give one. */
  survives<Input>(
    inputs: fc.Arbitrary<Input>,
    parse: (input: Input) => unknown,
    share?: number,
  ): Promise<void>;
  holds<Input>(inputs: fc.Arbitrary<Input>, check: (input: Input) => unknown): Promise<void>;
}

/** `share` is the part of the runs that a parser gets, for those that need files. */
export function fuzzer(runs: number, seed: number): Fuzzer {
  const assert = <Input>(inputs: fc.Arbitrary<Input>, check: (input: Input) => unknown, share = 1) =>
    fc.assert(
      fc.asyncProperty(inputs, async (input) => void (await check(input))),
      { seed, numRuns: Math.ceil(runs * share), endOnFailure: true },
    );
  return {
    holds: assert,
    async survives(inputs, parse, share) {
      let values = 0;
      const attempt = async (input: Parameters<typeof parse>[0]) => {
        try {
          await parse(input);
          values++;
        } catch (error) {
          if (!(error instanceof BkpError)) throw error;
        }
      };
      await assert(inputs, attempt, share);
      expect(values).toBeGreaterThan(0);
    },
  };
}
