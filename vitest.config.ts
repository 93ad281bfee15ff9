import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const MINUTE = 60_000;
const ignored = ['node_modules/**', 'dist/**', '.tools/**', '.state/**'];

/** The soak is the longest file by far. Left until last, it would run with the other worker idle. */
class SoakFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => Number(!moduleId.endsWith('/soak.test.ts'));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    maxWorkers: 2,
    sequence: { sequencer: SoakFirst },
    // Tests wait for conditions, so these limits only end a test that is stuck.
    testTimeout: 2 * MINUTE,
    hookTimeout: 2 * MINUTE,
    projects: [
      {
        extends: true,
        test: { name: 'ci', include: ['**/*.test.ts'], exclude: [...ignored, 'test/acceptance/**'] },
      },
      {
        extends: true,
        test: {
          name: 'acceptance',
          include: ['test/acceptance/**/*.test.ts'],
          fileParallelism: false,
          testTimeout: 30 * MINUTE,
          hookTimeout: 30 * MINUTE,
        },
      },
    ],
  },
});
