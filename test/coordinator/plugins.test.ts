import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { describePlugin } from '../../plugins/describe.js';
import { field, z } from '../../plugins/sdk/index.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { until } from '../harness/processes.js';

const rig = useRig();
const PASSWORD = 'correct horse battery staple';

interface DeviceView {
  sources: { name: string; plugin: string; config: Record<string, unknown> }[];
  source_warnings: { source: string; message: string }[];
}

const config = z.strictObject({
  host: field.host(),
  port: z.int().default(6379),
  logins: z.array(z.strictObject({ user: z.string(), password: field.secret() })).default([]),
  program: field.program().default('cache-dump'),
  restore_program: field.restoreProgram().default('cache-load'),
  extra: z.json().optional(),
});
const cache = describePlugin(
  { name: 'cache', apiVersion: 1, config, archive: () => ({}), restore: () => undefined },
  '1.2.3',
);

const source = (settings: object, name = 'home') => ({
  name,
  plugin: 'cache',
  config: { host: 'db', ...settings },
});
const logins = [
  { user: 'ann', password: PASSWORD },
  { user: 'bob', password: 'hunter2-hunter2' },
];

/** A connected device of a new customer that has reported `cache`, and these others. */
async function deviceWith(others: unknown[] = [], policy: object = {}) {
  const tenant = await rig.addTenant();
  const agent = await rig.addAgent({ tenant });
  const link = await agent.connect({ policyJson: JSON.stringify({ version: 1, ...policy }) });
  const descriptionsJson = [cache, ...others].map((each) =>
    typeof each === 'string' ? each : JSON.stringify(each),
  );
  link.send({ $case: 'plugins', plugins: { descriptionsJson } });
  const reported = async () => {
    const { items } = await rig.api.get<ApiPage<typeof cache & { builtin: boolean }>>(
      `/api/plugins?tenant=${tenant}`,
    );
    return items.filter(({ builtin }) => !builtin);
  };
  await until(async () => (await reported()).length);
  const path = `/api/devices/${agent.deviceId}`;
  const save = (...sources: object[]) => rig.api.call<DeviceView>('PATCH', path, { sources });

  async function backUp() {
    await rig.run(agent.deviceId);
    const { lease, work } = await link.next('job');
    await agent.commit(lease!, await agent.upload(lease!, 'content'));
    await link.report(lease!);
    return work?.$case === 'backup' && JSON.parse(work.backup.sources[0]!.configJson);
  }

  async function restore(request: object) {
    await rig.api.post(`${path}/restore`, { snapshot: 'latest', ...request });
    const { lease, work } = await link.next('job');
    await link.report(lease!);
    return (
      work?.$case === 'restore' && { live: work.restore.live, ...JSON.parse(work.restore.source!.configJson) }
    );
  }
  return { tenant, agent, link, path, reported, save, backUp, restore };
}

test('a reported plugin is listed with its schema, and usable, for its own customer only', async () => {
  const { reported, tenant } = await deviceWith();
  expect(await reported()).toMatchObject([
    { name: 'cache', release: '1.2.3', schema: { properties: { host: { 'x-bkp-role': 'host' } } } },
  ]);
  const add = (to: string) =>
    rig.api.request('POST', `/api/devices?tenant=${to}`, { name: randomUUID(), sources: [source({})] });
  expect(await add(tenant)).toMatchObject({
    status: 201,
    body: {
      source_warnings: expect.arrayContaining([
        { source: 'home', message: expect.stringMatching(/not on this device/) },
      ]),
    },
  });
  expect((await add(rig.tenant)).status).toBe(400);
  const { items } = await rig.api.get<ApiPage<{ builtin: boolean }>>(`/api/plugins?tenant=${rig.tenant}`);
  expect(items).toContainEqual(expect.objectContaining({ name: 'files', live_restore: false }));
  expect(items.filter(({ builtin }) => !builtin)).toEqual([]);
});

test('a source that does not fit the reported schema is refused, naming the setting', async () => {
  const { save } = await deviceWith();
  await expect(save(source({ port: 'high' }))).rejects.toThrow(/400.*sources\.0\.config\.port/);
  await expect(save(source({ hots: 'db' }))).rejects.toThrow(/400.*hots/);
  await expect(save(source({ logins: [{ user: 'ann' }] }))).rejects.toThrow(/400.*logins\.0\.password/);
  await expect(save(source({ extra: Array(1000).fill(0) }))).rejects.toThrow(/400.*at most 1000 values/);
  await expect(save(source({ extra: { any: [{ json: null }] } }))).resolves.toBeDefined();
});

test('what the policy forbids is flagged on saving, defaults included', async () => {
  const { save } = await deviceWith([], { hosts: ['db:6379'] });
  const { source_warnings } = await save(source({}), source({ port: 1 }, 'other'));
  expect(source_warnings).toEqual([
    { source: 'home', message: expect.stringMatching(/"cache-dump".*programs/) },
    { source: 'other', message: expect.stringMatching(/"db:1".*hosts/) },
    { source: 'other', message: expect.stringMatching(/"cache-dump".*programs/) },
  ]);
});

test('schemas that are built to do harm are dropped or disarmed', async () => {
  const plugin = (name: string, schema: object) => ({
    ...cache,
    name,
    schema: { type: 'object', ...schema },
  });
  const { reported, save } = await deviceWith([
    'not JSON',
    plugin('files', {}),
    plugin('wide', { anyOf: Array(201).fill({}) }),
    plugin('long', { description: 'x'.repeat(40_000) }),
    JSON.stringify(plugin('deep', { default: 'HERE' })).replace(
      '"HERE"',
      '['.repeat(20_000) + ']'.repeat(20_000),
    ),
    plugin('loop', { $ref: '#', properties: { text: { type: 'string', pattern: '^(a+)+$' } } }),
    plugin('swell', {
      properties: {
        list: { items: { properties: { a: { 'x-bkp-role': 'command', default: 'x'.repeat(30_000) } } } },
      },
    }),
  ]);
  const listed = await reported();
  expect(listed.map(({ name }) => name)).toEqual(['cache', 'loop', 'swell']);
  expect(listed[1]!.schema).toEqual({ type: 'object', properties: { text: { type: 'string' } } });
  await save({ name: 'a', plugin: 'loop', config: { text: `${'a'.repeat(100)}!` } });
  await expect(save({ name: 'a', plugin: 'swell', config: { list: Array(900).fill({}) } })).rejects.toThrow(
    /400.*too large/,
  );
});

test('a secret reaches its device, and is in no answer and no document', async () => {
  const { save, backUp, restore, path, tenant } = await deviceWith();
  const answers: unknown[] = [await save(source({ logins }))];
  expect(await backUp()).toEqual({ host: 'db', logins });
  expect(await restore({})).toEqual({ live: false });
  expect(await restore({ live: true, config: { port: 1 } })).toEqual({
    live: true,
    host: 'db',
    port: 1,
    logins,
  });

  for (const route of [path, `${path}/snapshots`, '/api/devices', '/api/jobs', '/api/agents', '/api/plugins'])
    answers.push(await rig.api.get(`${route}?tenant=${tenant}`));
  const { devices, jobs, snapshots } = rig.context.db;
  const documents = await Promise.all(
    [devices, jobs, snapshots].map((each) => each.find({ tenant_id: tenant }).toArray()),
  );
  for (const stored of documents) expect(JSON.stringify(stored)).toContain('ann');
  expect(JSON.stringify([answers, documents])).not.toMatch(/horse|hunter/);
});

test.each([
  ['a live restore fails', true, { state: 'failed', error: expect.stringContaining('Look at it before') }],
  ['a restore to files is tried again', false, { state: 'running', attempts: 2 }],
])('when its agent dies part way, %s', async (_, live, expected) => {
  const { agent, save, backUp, link, path } = await deviceWith();
  await save(source({}));
  await backUp();
  await rig.api.post(`${path}/restore`, { snapshot: 'latest', live });
  const { lease } = await link.next('job');
  await agent.connect();
  const job = await until(async () => {
    const found = await rig.api.get<{ state: string; attempts: number }>(`/api/jobs/${lease!.jobId}`);
    return (found.state === 'failed' || found.attempts > 1) && found;
  });
  expect(job).toMatchObject(expected);
});

test('a mask that is sent back keeps its secret, also when things have moved', async () => {
  const { save, backUp } = await deviceWith();
  const [shown] = (await save(source({ logins }, 'before'))).sources;
  const [ann, bob] = shown!.config.logins as object[];
  await save(source({ logins: [bob, { ...ann, user: 'anne' }, { user: 'cy', password: 'new' }] }));
  expect((await backUp()).logins).toEqual([
    logins[1],
    { user: 'anne', password: PASSWORD },
    { user: 'cy', password: 'new' },
  ]);
});

test('a mask is refused on another device, and outside a secret setting', async () => {
  const [first, second] = [await deviceWith(), await deviceWith()];
  const [shown] = (await first.save(source({ logins }))).sources;
  await expect(second.save(shown!)).rejects.toThrow(/400.*Enter the secret itself/);
  const [ann] = shown!.config.logins as { password: string }[];
  await expect(first.save(source({ extra: ann!.password }))).rejects.toThrow(/400.*Enter the secret itself/);
});

test('a source outlives its plugin, with a warning, but cannot be changed', async () => {
  const { save, link, reported } = await deviceWith();
  const [shown] = (await save(source({ logins }))).sources;
  link.send({ $case: 'plugins', plugins: { descriptionsJson: [] } });
  await until(async () => (await reported()).length === 0);
  expect(JSON.stringify((await save(shown!)).source_warnings)).toContain('not on this device');
  await expect(save(source({ logins }))).rejects.toThrow(/400.*bkp plugin install/);
});

test.each([
  [{ live: true }, /no plugin files that restores/],
  [{ live: true, target: '/srv' }, /no include or target/],
  [{ config: {} }, /live restore only/],
])('the restore request %j is refused for a files snapshot', async (request, cause) => {
  const { agent } = await rig.backedUpAgent();
  const restore = rig.api.post(`/api/devices/${agent.deviceId}/restore`, { snapshot: 'latest', ...request });
  await expect(restore).rejects.toThrow(cause);
});
