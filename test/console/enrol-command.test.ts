import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { enrolCommand, filePathsOf } from '../../coordinator/console/screens/agents/enrol-command.js';

test('a shell hands the enrolment command’s token and paths to bkp as they are', () => {
  const paths = ["/home/o'neil", '/srv/$(echo no) `echo no` "x" *\\'];
  const sources = [
    { plugin: 'files', config: { paths: [...paths, '/a\u0003b'] } },
    { plugin: 'sqlite', config: { path: '/db' } },
  ];
  const command = enrolCommand('bkp1_a-b', { force: true, restorePaths: filePathsOf(sources) });
  const printed = execFileSync('sh', ['-c', `bkp() { cat; printf '%s\\n' "$@"; }; ${command}`], {
    input: '',
  });
  const allowances = paths.flatMap((path) => ['--allow-restore', path]);
  expect(String(printed).split('\n')).toEqual(['bkp1_a-b', 'enroll', '--force', ...allowances, 'agent', '']);
});
