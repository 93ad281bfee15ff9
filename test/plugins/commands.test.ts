import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { folderWith } from '../harness/device.js';
import { runProgram, until } from '../harness/processes.js';
import { BKP, PROJECT } from '../harness/programs.js';
import { scratchFolder } from '../harness/scratch.js';
import { FAULTY, faultySource } from './faulty.js';

/** A shell on a machine with no coordinator. */
function shell() {
  const cwd = scratchFolder();
  const env = {
    PATH: process.env.PATH,
    BKP_AGENT_DIR: join(cwd, 'agent'),
    BKP_REPO: join(cwd, 'repo'),
    BKP_PASSWORD: 'secret',
  };
  async function bkp(line: string, settings?: object) {
    const args = [BKP, ...line.split(' '), '--json', ...(settings ? ['--config', '-'] : [])];
    const { code, stdout } = await runProgram(process.execPath, args, {
      cwd,
      env,
      input: JSON.stringify(settings),
    });
    const json = JSON.parse(stdout);
    return { code, json, error: json.error?.message };
  }
  return { cwd, env, bkp };
}

test('a new plugin passes the kit and the type checker, and fails both once it is wrong', async () => {
  const { bkp, cwd } = shell();
  const tsc = () => runProgram(join(PROJECT, 'node_modules/.bin/tsc'), ['-p', 'notes'], { cwd });
  await bkp('plugin new notes');
  expect(await bkp('plugin test notes')).toMatchObject({ code: 0, json: { passed: true } });
  expect((await bkp('plugin new notes')).error).toMatch(/not an empty folder/);

  const file = join(cwd, 'notes/index.js');
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace('fileStream(config.file)', 'fileStream(config.fiel)'),
  );
  expect((await tsc()).stdout.trim().split('\n')).toEqual([expect.stringMatching(/'fiel' does not exist/)]);
  expect(await bkp('plugin test notes --only files')).toMatchObject({ code: 1, json: { passed: false } });
});

test('a tarball installs with no network, a failed upgrade keeps it, and it works after its folder has moved', async () => {
  const { bkp, cwd, env } = shell();
  await Promise.all([
    bkp('init'),
    create({ cwd: FAULTY, prefix: 'package', gzip: true, file: join(cwd, 'a.tgz') }, readdirSync(FAULTY)),
  ]);
  expect(await bkp('plugin install a.tgz')).toMatchObject({
    code: 0,
    json: { name: 'faulty', release: '1.0.0' },
  });

  const broken = folderWith({ 'package.json': '{"type": "module"}', 'index.js': 'export default 1' });
  expect((await bkp(`plugin install ${broken}`)).error).toMatch(/default export is not a function/);
  expect((await bkp('plugin install absent')).error).toMatch(/no folder or tarball absent/);
  expect((await bkp(`plugin install ${broken}/index.js`)).error).toMatch(/not a tarball/);
  expect(readdirSync(join(cwd, 'agent/plugins'))).toHaveLength(2);

  renameSync(env.BKP_AGENT_DIR, (env.BKP_AGENT_DIR = join(cwd, 'moved')));
  expect(await bkp('plugin run faulty', faultySource('none').source.config)).toMatchObject({
    code: 0,
    json: { files: 1 },
  });
  expect((await bkp('plugin list')).json).toContainEqual(
    expect.objectContaining({ name: 'faulty', builtin: false }),
  );
  await bkp('plugin remove faulty');
  expect(readdirSync(join(cwd, 'moved/plugins'))).toEqual([]);
});

test('run and restore take a source through a repository, and "latest" is that source’s own', async () => {
  const { bkp, cwd } = shell();
  await bkp('init');
  const settings = {
    command: 'echo "$SECRET_WORD:$BKP_PASSWORD"',
    restore_command: 'cat > back',
    secrets: { SECRET_WORD: 'open' },
  };
  expect(await bkp('plugin run command', settings)).toMatchObject({ code: 0, json: { bytes_total: 6 } });
  await bkp('plugin run command --name other', { command: 'echo other' });
  expect((await bkp('plugin restore command latest', settings)).error).toMatch(/needs overwrite/);
  expect((await bkp('plugin restore command latest --overwrite', settings)).code).toBe(0);
  expect(readFileSync(join(cwd, 'back'), 'utf8')).toBe('open:\n');

  expect((await bkp('plugin run command', { command: 'x', secrets: { BASH_ENV: 'y' } })).error).toMatch(
    /must be SECRET_/,
  );
  expect(readdirSync(join(cwd, 'repo/snapshots'))).toHaveLength(2);
});

test('a dump that dies part way or prints nothing fails with its last words, and leaves no snapshot', async () => {
  const { bkp, cwd } = shell();
  await bkp('init');
  const failureOf = async (command: string) => (await bkp('plugin run command', { command })).error;
  expect(await failureOf('echo half; echo gone >&2; exit 2')).toMatch(/code 2: gone/);
  expect(await failureOf('echo refused >&2')).toMatch(/was empty.*refused/);
  expect(await failureOf('true')).toMatch(/was empty/);
  expect(readdirSync(join(cwd, 'repo'))).not.toContain('snapshots');
});

test('"after" runs when "before" fails, and a corrected one unblocks the source', async () => {
  const { bkp, cwd } = shell();
  await bkp('init');
  mkdirSync(join(cwd, 'data'));
  const files = (commands: object) => bkp('plugin run files', { paths: [join(cwd, 'data')], ...commands });
  expect((await files({ before: 'exit 3', after: 'touch first' })).error).toMatch(/exited with code 3/);
  expect((await files({ after: 'tuoch second' })).error).toMatch(/still paused.*tuoch/s);
  expect((await files({ after: 'touch second' })).code).toBe(0);
  expect(['first', 'second'].map((name) => existsSync(join(cwd, name)))).toEqual([true, true]);
});

test('what a local run paused is resumed when the plugin crashes, and when bkp itself is killed', async () => {
  const { bkp, cwd, env } = shell();
  await bkp('init');
  const crashing = faultySource('exits');
  expect((await bkp(`plugin run ${FAULTY}`, crashing.source.config)).error).toMatch(/exit code 7/);
  expect(crashing.isPaused()).toBe(false);

  const waiting = faultySource('waits');
  const child = spawn(process.execPath, [BKP, 'plugin', 'run', FAULTY, '--config', '-'], { cwd, env });
  child.stdin.end(JSON.stringify(waiting.source.config));
  await until(waiting.isPaused);
  expect((await bkp(`plugin run ${FAULTY}`, waiting.source.config)).error).toMatch(/already/);
  child.kill('SIGKILL');
  await until(() => !waiting.isPaused() && readdirSync(join(cwd, 'repo/locks')).length === 0);
});
