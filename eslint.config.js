import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import tseslint from 'typescript-eslint';

const TESTS = ['**/*.test.ts', 'test/**'];

/** Forbids relative imports that match `pattern`, whether static or dynamic. */
function forbidImports(files, pattern, message) {
  const regex = String.raw`^(\.\.\x2f)+(${pattern})`;
  return {
    files: [files],
    ignores: TESTS,
    rules: {
      'no-restricted-imports': ['error', { patterns: [{ regex, message }] }],
      'no-restricted-syntax': ['error', { selector: `ImportExpression[source.value=/${regex}/]`, message }],
    },
  };
}

const folders = (...names) => String.raw`(${names.join('|')})\x2f`;

export default defineConfig(
  globalIgnores(['dist', '.tools', '.state', 'shared/generated', 'coordinator/console/api/generated.d.ts']),
  js.configs.recommended,
  { files: ['**/*.{ts,tsx}'], extends: [tseslint.configs.recommended] },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: [...TESTS, '**/*.config.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  forbidImports(
    'shared/**',
    folders('agent', 'coordinator', 'plugins', 'scripts', 'test'),
    'shared/ imports nothing else of the project.',
  ),
  forbidImports(
    'plugins/**',
    folders('agent', 'coordinator', 'scripts', 'test'),
    'plugins/ may import only shared/.',
  ),
  forbidImports(
    'plugins/builtin/*/**',
    String.raw`(?!\.\.\x2f|sdk\x2findex\.js$)`,
    'A built-in source may import only the public SDK.',
  ),
  // From a built-in's subfolder, one step up is still the built-in itself.
  forbidImports(
    'plugins/builtin/*/*/*.ts',
    String.raw`\.\.\x2f(?!\.\.\x2f|sdk\x2findex\.js$)`,
    'A built-in source may import only the public SDK.',
  ),
  forbidImports(
    'agent/**',
    folders('coordinator', 'scripts', 'test'),
    'agent/ may import only shared/ and plugins/.',
  ),
  forbidImports(
    'coordinator/**',
    String.raw`${folders('agent', 'scripts', 'test')}|plugins\x2f(?!builtin\x2f(schemas|[\w-]+\x2fconfig)\.js$)`,
    "coordinator/ may import only shared/ and the built-in sources' config schemas.",
  ),
  {
    files: ['coordinator/console/**/*.{ts,tsx}'],
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  // At each depth of the console, that many steps up lead out of it.
  ...['', '*/', '*/*/', '*/*/*/'].map((folder, depth) =>
    forbidImports(
      `coordinator/console/${folder}*.{ts,tsx}`,
      String.raw`(?<=^(\.\.\x2f){${depth + 1},})(?!\.\.\x2f|shared\x2f)`,
      'The console may import only shared/, and reaches the coordinator through its API.',
    ),
  ),
);
