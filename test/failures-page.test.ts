import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT } from './harness/programs.js';

const read = (path: string) => readFileSync(join(PROJECT, path), 'utf8');

/** The names of a file's tests: each is a call's first argument, and is followed by a function. */
function testsIn(path: string) {
  const calls = read(path).matchAll(/(?:\btest|\))\(\s*(['"])(.+?)\1,\s*(?:async )?\(/g);
  return [...calls].map(([, , name]) => name);
}

test('each failure in the manual names a test, and each of those exists', () => {
  const failures = read('docs/failures.md').split(/^- /m).slice(1);
  expect(failures).not.toEqual([]);
  for (const failure of failures) {
    const lines = failure.match(/^ +- .*/gm) ?? [];
    expect(lines, failure).not.toEqual([]);
    for (const line of lines) {
      const [, path, name] = /`(.+?)`: “(.+)”$/.exec(line)!;
      expect(testsIn(path), path).toContain(name);
    }
  }
});
