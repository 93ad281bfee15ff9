import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { outboxFile } from '../../agent/state/outbox.js';
import { readStatus } from '../../agent/status.js';
import { MasterKey } from '../../coordinator/keys/master-key.js';
import { PauseJournal } from '../../plugins/runner/journal.js';
import { TestAgent } from '../harness/agent.js';
import { TestCoordinator } from '../harness/coordinator.js';
import { filesSource, folderWith, TestDevice, type Fleet } from '../harness/device.js';
import { selfSignedCertificate } from '../harness/fleet-storage.js';
import { startMongo } from '../harness/mongo.js';
import { ModelDisk } from '../harness/power/disk.js';
import { runProgram, until } from '../harness/processes.js';
import { BKP, PROJECT, tool } from '../harness/programs.js';
import { scratchFolder } from '../harness/scratch.js';

const read = (...path: string[]) =>
  existsSync(join(...path)) ? readFileSync(join(...path), 'utf8') : undefined;

function bkpIn(folder: string, [program, ...launcher]: string[], args: string[], input?: string) {
  const env = { PATH: process.env.PATH, BKP_AGENT_DIR: folder };
  return runProgram(program, [...launcher, process.execPath, BKP, ...args], { env, input });
}

test('an upload that is answered is durable, also where another writer has only just made it or its folder', async () => {
  const disk = new ModelDisk();
  const [storage, env] = [join(disk.root, 'storage'), { TLS: JSON.stringify(selfSignedCertificate()) }];
  const program = [process.execPath, '--import=tsx', join(PROJECT, 'test/harness/power/upload.ts'), storage];
  const upload = (...keys: string[]) =>
    disk.record(([strace, ...flags]) => runProgram(strace, [...flags, ...program, ...keys], { env }));
  const cutsFor = (...keys: string[]) => ({
    claims: Object.fromEntries(keys.map((key) => [key, new RegExp(`^${key} is stored`)])),
    matters: /\/\w+$/,
  });
  const judge = (claimed: ReadonlySet<string>) =>
    claimed.forEach((key) => expect(read(storage, key)).toBe(key));

  await upload('a/data/1/x');
  disk.killBeforeSyncOf(/^storage\/a\/data$/);
  const keys = ['a/data/1/y', 'b/data/2/x', 'b/data/2/x', 'b/data/2/y'];
  await upload(...keys);
  await disk.cutPower(cutsFor(...keys), judge);
  await disk.expectNeeded([/a\/data$/, /^storage$/, /\/2$/, /\/x-/], cutsFor(...keys), judge);

  disk.powerStaysOn();
  await upload('a/z');
  disk.killBeforeSyncOf(/^storage\/a$/);
  expect(await upload('a/z')).toContain('already');
  await disk.cutPower(cutsFor('a/z'), judge);
});

test('a coordinator and an agent keep all that they have told each other, from their first start', async () => {
  const mongo = await startMongo();
  onTestFinished(mongo.stop);
  const server = new ModelDisk();
  const state = join(server.root, 'new/state');
  const coordinator = await TestCoordinator.create({
    BKP_STATE_DIR: state,
    BKP_MONGO_URL: mongo.urlOf('power'),
  });
  onTestFinished(() => coordinator.dispose());
  const serving = server.tracing();
  coordinator.launcher = serving.launcher;
  await coordinator.start();
  const tenant = (await coordinator.api.post('/api/tenants', { name: 'Acme' })).id;

  const launcher: string[] = [];
  const agent = new TestAgent(launcher);
  const laptop = new ModelDisk(agent.home);
  const [data, resumes] = [folderWith({ letter: 'dear' }), join(scratchFolder(), 'resumes')];
  const commands = { before: 'echo paused', after: `echo resumed | tee -a ${resumes}` };
  const device = await TestDevice.add(
    { coordinator, tenant } as Fleet,
    [filesSource('data', data, commands)],
    agent,
  );
  const token = await device.token();
  const allowing = Object.values(commands).flatMap((command) => ['--allow-command', command]);
  await laptop.record((strace) =>
    bkpIn(agent.folder, strace, ['enroll', '--json', '--priority=normal', ...allowing], token),
  );

  const enrolling = { claims: { done: /^\{/ }, matters: /\.json$/ };
  function judgeEnrolment(claimed: ReadonlySet<'done'>) {
    if (claimed.has('done') || existsSync(join(agent.folder, 'identity.json')))
      expect(readStatus(agent.folder).policy.commands).toEqual(Object.values(commands));
  }
  await laptop.cutPower(enrolling, judgeEnrolment);
  await laptop.expectNeeded([/^\.$/, /^agent$/, /identity/, /policy/], enrolling, judgeEnrolment);

  const running = laptop.tracing();
  launcher.push(...running.launcher);
  laptop.powerStaysOn();
  agent.start();
  const job = await device.backUp();
  expect(job).toMatchObject({ state: 'succeeded' });
  const { repository, password } = await device.recovery();
  await Promise.all([agent.stop(), coordinator.stop()]);
  await Promise.all([running.finish(), serving.finish()]);
  launcher.length = coordinator.launcher.length = 0;

  const masterKey = read(state, 'master.key')!;
  const snapshot = job.snapshots[0]!.id;
  const claims = {
    bound: new RegExp(new MasterKey(masterKey.trim()).fingerprint),
    // The catalogue is told of it.
    listed: new RegExp(`\0snapshots\0[^]*${snapshot}`),
  };
  const starting = { claims, matters: new RegExp(`(master\\.key|bkp-fleet\\.json|${device.id}/.*\\w{64})$`) };
  async function judgeCoordinator(claimed: ReadonlySet<keyof typeof claims>) {
    if (claimed.has('bound') || read(state, 'master.key') !== undefined)
      expect(read(state, 'master.key')).toBe(masterKey);
    if (!claimed.has('listed') && !existsSync(join(repository, 'config'))) return;
    const env = { RESTIC_REPOSITORY: repository, RESTIC_PASSWORD: password };
    const restic = (...args: string[]) =>
      runProgram(tool('restic'), ['--no-cache', '--no-lock', ...args], { env });
    expect(await restic('check', '--read-data')).toMatchObject({ code: 0 });
    if (claimed.has('listed'))
      expect((await restic('dump', snapshot, join(data, 'letter'))).stdout).toBe('dear');
  }
  await server.cutPower(starting, judgeCoordinator);
  await server.expectNeeded([/^new$/, /master\.key/, /\/snapshots$/], starting, judgeCoordinator);

  const working = {
    claims: { paused: /^paused\n$/, resumed: /^resumed\n$/, ended: /"Job ended"/ },
    matters: /\.json$/,
  };
  const journal = new PauseJournal(join(agent.folder, 'paused'));
  function judgeAgent(claimed: ReadonlySet<keyof typeof working.claims>) {
    expect(readStatus(agent.folder).device_id).toBe(device.id);
    if (claimed.has('paused') && !claimed.has('resumed'))
      expect(journal.read('data')?.notes).toEqual(['after']);
    if (!claimed.has('ended')) return;
    expect(journal.files()).toEqual([]);
    // Its first write holds the result, and only an acknowledgement leads to another.
    expect(outboxFile(agent.folder).read()).toBeDefined();
  }
  await laptop.cutPower(working, judgeAgent);
  await laptop.expectNeeded([/paused$/, /paused\//, /outbox/], working, judgeAgent);

  // Both come back: the coordinator with the least that it can have, the agent from the middle of the pause.
  server.layOutWorst();
  laptop.layOutWorst(working.claims.paused);
  rmSync(resumes);
  await coordinator.start();
  agent.start();
  await until(() => read(resumes));
  expect(await device.backUp()).toMatchObject({ state: 'succeeded' });
  expect(await device.restic('dump', snapshot, join(data, 'letter'))).toBe('dear');
});

test('a plugin that is on record as installed has all its files', async () => {
  const disk = new ModelDisk();
  const [plugins, plugin] = [join(disk.root, 'agent/plugins'), join(PROJECT, 'test/plugins/faulty')];
  await disk.record((strace) =>
    bkpIn(join(disk.root, 'agent'), strace, ['plugin', 'install', plugin, '--json']),
  );
  const cuts = { claims: { done: /^\{/ } };
  function judge(claimed: ReadonlySet<'done'>) {
    const record = read(plugins, 'faulty.json');
    if (claimed.has('done') || record !== undefined)
      expect(read(plugins, JSON.parse(record!).package, 'index.js')).toBe(read(plugin, 'index.js'));
  }
  await disk.cutPower(cuts, judge);
  await disk.expectNeeded([/everything/], cuts, judge);
});
