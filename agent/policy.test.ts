import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../test/harness/scratch.js';
import { allowedRestoreTarget, confirmReadable } from './policy.js';

/** A device whose `open` folder holds a symlink to its `closed` one, and a symlink to nothing. */
function device(policyFor: (root: string) => object = () => ({})) {
  const root = scratchFolder();
  for (const name of ['agent', 'open', 'closed']) mkdirSync(join(root, name));
  symlinkSync(join(root, 'closed'), join(root, 'open/link'));
  symlinkSync(join(root, 'closed/absent'), join(root, 'open/dangling'));
  symlinkSync(join(root, 'open'), join(root, 'alias'));
  const folder = join(root, 'agent');
  writeFileSync(join(folder, 'policy.json'), JSON.stringify({ version: 1, ...policyFor(root) }));
  return {
    root,
    read: (path: string) => confirmReadable(folder, `${root}/${path}`),
    restore: (path: string) => allowedRestoreTarget(folder, `${root}/${path}`),
  };
}

test("by default anything may be read, and restores go only to the agent's restore folder", () => {
  const { root, read, restore } = device();
  expect(() => read('closed')).not.toThrow();
  expect(restore('agent/restores/job')).toBe(join(root, 'agent/restores/job'));
  for (const path of ['open', 'agent', 'agent/restores/../../open'])
    expect(() => restore(path)).toThrow(/policy/);
});

test.each(['closed', 'open-too', 'open/../closed', 'open/link', 'open/link/new/deeper', 'open/dangling', ''])(
  'allowing "open" does not allow %j',
  (path) => {
    const { read, restore } = device((root) => ({
      read_paths: [`${root}/open`],
      restore_paths: [`${root}/open`],
    }));
    expect(() => read(path)).toThrow(/policy|symlink/);
    expect(() => restore(path)).toThrow(/policy|symlink/);
  },
);

test('a policy may name its folder through a symlink', () => {
  const { root, restore } = device((root) => ({ restore_paths: [`${root}/alias`] }));
  expect(restore('alias/..new')).toBe(join(root, 'open/..new'));
});

test("no policy opens the agent's own state", () => {
  const { read, restore } = device(() => ({ restore_paths: ['/'] }));
  expect(() => read('agent/identity.json')).toThrow(/own state/);
  expect(() => restore('agent/paused')).toThrow(/own state/);
});

test.each([
  [{ read_path: ['/srv'] }, /read_path/],
  [{ read_paths: ['srv'] }, /absolute/],
  [{ version: 2 }, /version/],
])('the policy %j allows nothing, and says why', (policy, cause) => {
  expect(() => device(() => policy).read('open')).toThrow(cause);
});
