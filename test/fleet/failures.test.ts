import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { TestAgent } from '../harness/agent.js';
import { describeTree } from '../harness/compare.js';
import { filesSource, folderWith, TestDevice, useFleet } from '../harness/device.js';
import { scratchFolder } from '../harness/scratch.js';

const fleet = useFleet('folder');

/** Root reads every file unless it gives up these capabilities. */
const OBEYING_PERMISSIONS =
  process.getuid?.() === 0
    ? [
        'setpriv',
        '--bounding-set=-dac_override,-dac_read_search',
        '--inh-caps=-dac_override,-dac_read_search',
      ]
    : [];

/** Of the shell's parent. A thread may end while they are read. */
const NICE_OF_THREADS = `{ cat /proc/$PPID/task/*/stat || true; } | sed 's/.*) //' | cut -d' ' -f17 | sort -u`;

describe('a run that saved less than it was asked to', () => {
  test('fails at once and names a missing path, while the other sources are saved', async () => {
    const data = folderWith({ a: 'a' });
    const missing = join(data, 'missing');
    const device = await TestDevice.start(fleet, [
      filesSource('first', missing),
      filesSource('second', data),
    ]);
    expect(await device.backUp()).toMatchObject({
      state: 'failed',
      attempts: 1,
      error: expect.stringContaining(`${missing} does not exist`),
    });
    expect(await device.snapshots()).toMatchObject([{ source: 'second', complete: true }]);
  });

  test('fails when a source that had files is empty, unless the source allows that', async () => {
    const data = folderWith({ a: 'a' });
    const device = await TestDevice.start(fleet, [filesSource('data', data)]);
    await device.backUp();
    rmSync(join(data, 'a'));
    expect(await device.backUp()).toMatchObject({ state: 'failed', error_code: 'source_empty' });
    expect(await device.snapshots()).toHaveLength(1);

    await device.call('PATCH', '', { sources: [filesSource('data', data, { allow_empty: true })] });
    expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
  });

  test('keeps the rest as an incomplete snapshot, and fails naming the file that it could not read', async () => {
    const data = folderWith({ open: 'open', closed: 'closed' });
    chmodSync(join(data, 'closed'), 0);
    const device = await TestDevice.start(
      fleet,
      [filesSource('data', data)],
      [],
      new TestAgent(OBEYING_PERMISSIONS),
    );
    expect(await device.backUp()).toMatchObject({
      state: 'failed',
      error: expect.stringContaining(join(data, 'closed')),
    });
    expect(await device.snapshots()).toMatchObject([{ complete: false }]);
    expect((await device.agent.bkp(['dump', 'latest', join(data, 'open')])).stdout).toBe('open');
  });
});

test('a pack that has gone fails the restore by name, and the next backup stores its data again', async () => {
  const data = folderWith({ large: 2_000_000 });
  const device = await TestDevice.start(fleet, [filesSource('data', data)]);
  const first = await device.backUp();
  const packs = join((await device.recovery()).repository, 'data');
  const paths = readdirSync(packs, { recursive: true, encoding: 'utf8' }).map((name) => join(packs, name));
  rmSync(paths.find((path) => statSync(path).size > 1_000_000)!);
  expect(await device.restore({ snapshot: first.snapshots[0]!.id })).toMatchObject({
    state: 'failed',
    error: expect.stringContaining(join(data, 'large')),
  });

  const second = await device.backUp();
  expect(second.bytes_stored).toBeGreaterThan(1_000_000);
  const { restored_to } = await device.restore({ snapshot: second.snapshots[0]!.id });
  expect(describeTree(join(restored_to!, data))).toEqual(describeTree(data));
});

describe("the device's policy", () => {
  test('allows a restore only into its folders, wherever a symlink points', async () => {
    const [data, allowed, elsewhere] = [folderWith({ a: 'a' }), scratchFolder(), scratchFolder()];
    symlinkSync(elsewhere, join(allowed, 'link'));
    const device = await TestDevice.start(fleet, [filesSource('data', data)], ['--allow-restore', allowed]);
    const snapshot = (await device.backUp()).snapshots[0]!.id;

    expect(await device.restore({ snapshot, target: join(allowed, 'link/new') })).toMatchObject({
      state: 'failed',
      error_code: 'restore_forbidden',
    });
    expect(readdirSync(elsewhere)).toEqual([]);
    expect(await device.restore({ snapshot, target: join(allowed, 'new') })).toMatchObject({
      state: 'succeeded',
    });
    expect(readFileSync(join(allowed, 'new', data, 'a'), 'utf8')).toBe('a');
  });

  test('confines reading, and an edit counts from the next job', async () => {
    const [allowed, secret] = [scratchFolder(), folderWith({ a: 'a' })];
    symlinkSync(secret, join(allowed, 'link'));
    const sources = [filesSource('data', join(allowed, 'link'))];
    const device = await TestDevice.start(fleet, sources, ['--confine-reads', allowed]);
    expect(await device.backUp()).toMatchObject({ state: 'failed', error_code: 'read_forbidden' });

    device.agent.editState('policy.json', { read_paths: [allowed, secret] });
    expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
  });

  test('gives a backup, with its threads and programs, a low priority unless the owner says otherwise', async () => {
    const command = `${NICE_OF_THREADS}; nice; ionice`;
    const report = join(scratchFolder(), 'after');
    const after = `nice > ${report}`;
    const device = await TestDevice.add(fleet, [
      { name: 'a', plugin: 'command', config: { command, after } },
    ]);
    const { agent } = device;
    const flags = ['--allow-command', command, '--allow-command', after];
    await agent.bkp(['enroll', ...flags], await device.token());
    agent.start();
    const priorities = async () => {
      expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
      return (await device.restic('dump', 'latest', '/output')).trim().split('\n');
    };
    const [usual, low] = [getPriority(), Math.max(getPriority(), 10)].map(String);

    expect(await priorities()).toEqual([low, low, 'best-effort: prio 7']);
    // A service that `after` starts must not stay low. Only some users may raise a priority.
    const mayRaise = spawnSync('nice', ['-n', '-1', 'true']).stderr.length === 0;
    expect(readFileSync(report, 'utf8').trim()).toBe(mayRaise ? usual : low);
    agent.editState('policy.json', { priority: 'normal' });
    expect(await priorities()).toEqual([usual, usual, String(spawnSync('ionice').stdout).trim()]);
  });

  test("keeps the agent's key and cache out of every backup", async () => {
    const agent = new TestAgent();
    writeFileSync(join(agent.home, 'letter'), 'text');
    const device = await TestDevice.start(fleet, [filesSource('home', agent.home)], [], agent);
    await device.backUp();
    expect(await device.backUp()).toMatchObject({ state: 'succeeded', files: 1 });
  });
});
