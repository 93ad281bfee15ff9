import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;
const ignored = ['node_modules/**', 'dist/**', '.tools/**', '.state/**'];

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    maxWorkers: 2,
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
