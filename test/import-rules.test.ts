import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';
import { expect, test } from 'vitest';
import { PROJECT } from './harness/programs.js';

// The files linted here are imaginary, so they have no types to check.
const linter = new ESLint({ cwd: PROJECT, overrideConfig: tseslint.configs.disableTypeChecked });

test.for<[string, string, boolean]>([
  ['shared/a/b.ts', '../../agent/main.js', false],
  ['shared/a/b.ts', '../errors.js', true],
  ['plugins/runner/a.ts', '../../coordinator/main.js', false],
  ['plugins/builtin/files/a.ts', '../../../shared/errors.js', false],
  ['plugins/builtin/files/a.ts', '../../runner/a.js', false],
  ['plugins/builtin/files/a.ts', '../../sdk/index.js', true],
  ['plugins/builtin/files/a/b.ts', '../config.js', true],
  ['plugins/builtin/files/a/b.ts', '../../../sdk/index.js', true],
  ['plugins/builtin/files/a/b.ts', '../../command/index.js', false],
  ['plugins/builtin/files/a/b.ts', '../../../../shared/errors.js', false],
  ['agent/a.ts', '../coordinator/main.js', false],
  ['agent/a.ts', '../plugins/runner/a.js', true],
  ['coordinator/a/b.ts', '../../agent/main.js', false],
  ['coordinator/a/b.ts', '../../plugins/builtin/files/plugin.js', false],
  ['coordinator/a/b.ts', '../../plugins/builtin/schemas.js', true],
  ['coordinator/console/a.tsx', '../errors.js', false],
  ['coordinator/console/ui/a.tsx', '../api/client.js', true],
  ['coordinator/console/ui/a.tsx', '../../api/route.js', false],
  ['coordinator/console/screens/a/b.tsx', '../../../../shared/clock.js', true],
  ['coordinator/console/screens/a/b.tsx', '../../../../agent/main.js', false],
])('whether %s may import %s is %s', async ([filePath, imported, allowed]) => {
  const [{ messages }] = await linter.lintText(`import '${imported}';\nawait import('${imported}');\n`, {
    filePath,
  });
  expect(messages.map(({ ruleId }) => ruleId)).toEqual(
    allowed ? [] : ['no-restricted-imports', 'no-restricted-syntax'],
  );
});
