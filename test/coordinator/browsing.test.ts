import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { MAX_DOWNLOADS } from '../../coordinator/margins.js';
import { archive } from '../../shared/backup/archive.js';
import type { EntryJson } from '../../shared/browse/json.js';
import { MIB } from '../../shared/sizes.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { Forge } from '../harness/forge.js';
import { until } from '../harness/processes.js';
import { addRigDevice } from '../harness/rig-device.js';
import { scratchFolder } from '../harness/scratch.js';
import { noise } from '../harness/workbench.js';

const rig = useRig();

type Nodes = (forge: Forge) => object[];

async function deviceWith(...snapshots: Nodes[]) {
  const device = await addRigDevice(rig);
  const add = (nodes: Nodes) =>
    device.backUp(async (repository) => {
      const forge = new Forge(repository);
      const tree = forge.tree(...nodes(forge));
      await forge.storePacks();
      return tree;
    });
  const ids: string[] = [];
  for (const nodes of snapshots) ids.push(await add(nodes));
  return { ...device, add, ids, latest: `${device.url}/snapshots/latest` };
}

async function allOf<Item = EntryJson>(url: string) {
  const items: Item[] = [];
  for (let cursor: string | null = ''; cursor !== null;) {
    const page: ApiPage<Item> = await rig.api.get(url + (cursor && `&cursor=${cursor}`));
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

const pathsOf = async (url: string) => (await allOf(url)).map(({ path }) => path);

/** Not with `fetch`, which takes any end of a connection that was to close for the end of the body. */
async function bytesOf(url: string) {
  const headers = { authorization: `Bearer ${rig.api.token}` };
  const [response] = (await once(get(rig.api.url + url, { headers, agent: false }), 'response')) as [
    IncomingMessage,
  ];
  return buffer(response);
}

test('a real folder comes back whole from a retired device, also by names that are not UTF-8', async () => {
  const source = scratchFolder();
  writeFileSync(Buffer.from(`${source}/caf\xe9`, 'latin1'), 'latin');
  writeFileSync(Buffer.from(`${source}/caf\xe8`, 'latin1'), 'other');
  writeFileSync(join(source, 'large'), noise(5 * MIB));
  writeFileSync(join(source, 'empty'), '');
  writeFileSync(join(source, 'é"\r\n.html'), '<script>');
  const device = await addRigDevice(rig);
  await device.backUp(async (repository) => (await archive(repository, { paths: [source] })).tree);
  await rig.api.call('DELETE', device.url);
  const latest = `${device.url}/snapshots/latest`;

  const entries = await allOf(`${latest}/entries?limit=1&path=${source}`);
  const contents = [];
  for (const { path, path_base64 } of entries) {
    const query = new URLSearchParams(path_base64 ? { path_base64 } : { path });
    contents.push((await bytesOf(`${latest}/download?${query}`)).toString('base64'));
  }
  const expected = ['other', 'latin', '', noise(5 * MIB), '<script>'];
  expect(contents).toEqual(expected.map((content) => Buffer.from(content).toString('base64')));

  const page = await rig.api.fetch('GET', `${latest}/download?path=${encodeURIComponent(entries[4]!.path)}`);
  expect(Object.fromEntries(page.headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-length': '8',
    'content-disposition': expect.stringMatching(/^attachment; filename=.*__\.html"?$/),
    'x-content-type-options': 'nosniff',
  });
  expect(JSON.stringify(await rig.api.get(`/api/audit?target=${device.id}`))).toContain(`${source}/large`);

  const target = scratchFolder();
  execFileSync('tar', ['-xC', target], {
    input: await bytesOf(`${latest}/download?path=${source}`),
    stdio: 'pipe',
  });
  expect(execFileSync('diff', ['-r', source, join(target, source)])).toHaveLength(0);
});

test('a large folder is paged in order, and any of its entries is found', async () => {
  const names = Array.from({ length: 12_000 }, (_, n) => String(n).padStart(6, '0'));
  const { latest } = await deviceWith((forge) => [
    forge.folder('many', ...names.map((name) => forge.file(name, name))),
  ]);
  expect(await pathsOf(`${latest}/entries?path=many&limit=1000`)).toEqual(
    names.map((name) => `/many/${name}`),
  );
  expect(String(await bytesOf(`${latest}/download?path=/many/011999`))).toBe('011999');
});

const older: Nodes = (forge) => [
  forge.folder(
    'a',
    forge.file('Report.txt', 'one'),
    forge.folder('b', forge.file('old report', 'x'), forge.file('z', 'z')),
  ),
  forge.file('report.pdf', 'pdf'),
];
const newer: Nodes = (forge) => [
  forge.folder('a', forge.file('Report.txt', 'two!'), forge.folder('c', forge.file('new', 'y'))),
  forge.file('report.pdf', 'pdf', { mode: 0o600 }),
];

test('search, diff and versions give the same whatever the size of their pages', async () => {
  const { url, latest, ids } = await deviceWith(older, older, newer);
  const first = `${url}/snapshots/${ids[0]}`;
  for (const limit of [1, 100]) {
    const search = (query: string) => pathsOf(`${first}/search?limit=${limit}&${query}`);
    expect(await search('q=REPORT')).toEqual(['/a/Report.txt', '/a/b/old report', '/report.pdf']);
    expect(await search('q=*t*&path=/a')).toEqual(['/a/Report.txt', '/a/b/old report']);
    const diff = async (query: string) =>
      (
        await allOf<{ path: string; change: string }>(`${latest}/diff?base=${ids[0]}&limit=${limit}${query}`)
      ).map(({ change, path }) => `${change} ${path}`);
    const removed = ['removed /a/b/old report', 'removed /a/b/z'];
    expect(await diff('')).toEqual([
      'modified /a/Report.txt',
      'removed /a/b',
      ...removed,
      'added /a/c',
      'added /a/c/new',
    ]);
    expect(await diff('&path=/a/b')).toEqual(removed);
    expect(await diff('&path=/report.pdf&metadata=true')).toEqual(['metadata /report.pdf']);
  }
  expect(await allOf(`${url}/versions?path=/a/Report.txt`)).toMatchObject([
    { snapshot: ids[2], size: 4 },
    { snapshot: ids[1], size: 3 },
  ]);
  expect(await allOf(`${url}/versions?path=/a/b/z&limit=1`)).toMatchObject([
    { snapshot: ids[1] },
    { snapshot: ids[0] },
  ]);
});

test('what is not there, or has no content, is refused with its cause', async () => {
  const { latest } = await deviceWith(() => [{ name: 'link', type: 'symlink', linktarget: '/etc/passwd' }]);
  const refusal = async (query: string) => {
    const { status, body } = await rig.api.request('GET', `${latest}/${query}`);
    return `${status} ${body.error.message}`;
  };
  expect(await refusal('entries?path=/none')).toMatch(/^404 .*no such path/);
  expect(await refusal('download?path=/link/below')).toMatch(/^404/);
  expect(await refusal('download?path=/link')).toMatch(/^400 .*symlink/);
  expect(await refusal('entries?path=/&path_base64=Lw==')).toMatch(/^400 .*either/);
});

test('the index is read once, and again after a backup', async () => {
  const { latest, folder, add } = await deviceWith(older);
  await allOf(`${latest}/entries?path=/`);
  renameSync(join(folder, 'keys'), join(folder, 'away'));
  expect(String(await bytesOf(`${latest}/download?path=/a/Report.txt`))).toBe('one');
  renameSync(join(folder, 'away'), join(folder, 'keys'));
  await add(newer);
  expect(String(await bytesOf(`${latest}/download?path=/a/Report.txt`))).toBe('two!');
});

test('damage cuts a download, and never gives a part that looks whole', async () => {
  const { latest, folder } = await deviceWith((forge) => {
    const content = [1, 2, 3].map((seed) => forge.blob('data', noise(MIB, seed)));
    return [forge.file('large', '', { content }), forge.file('last', noise(MIB, 3))];
  });
  const packs = readdirSync(join(folder, 'data'), { recursive: true }).map((name) =>
    join(folder, 'data', String(name)),
  );
  const pack = packs.find((path) => statSync(path).size > 3 * MIB)!;
  const bytes = readFileSync(pack);
  bytes[2.5 * MIB]! ^= 1;
  renameSync(pack, `${pack}.sound`);
  writeFileSync(pack, bytes);

  await expect(bytesOf(`${latest}/download?path=/large`)).rejects.toThrow('aborted');
  await expect(bytesOf(`${latest}/download?path=/`)).rejects.toThrow('aborted');
  expect((await rig.api.request('GET', `${latest}/download?path=/last`)).body.error.code).toBe(
    'data_damaged',
  );
});

test('trees that describe terabytes cost only what is read, and downloads are limited until one ends', async () => {
  const { latest } = await deviceWith((forge) => {
    let nodes: object[] = [forge.file('file', noise(MIB))];
    for (let level = 0; level < 24; level++)
      nodes = [forge.folder('a', ...nodes), forge.folder('b', ...nodes)];
    return nodes;
  });
  const start = () => rig.api.fetch('GET', `${latest}/download`);
  const stalled: Response[] = [];
  while (stalled.length < MAX_DOWNLOADS / 2) stalled.push(await start());
  expect(stalled.map(({ status }) => status)).toEqual(stalled.map(() => 200));
  expect((await rig.api.request('GET', `${latest}/download`)).body.error.code).toBe('browsing_busy');
  expect((await rig.api.get<ApiPage<EntryJson>>(`${latest}/search?q=file`)).next).not.toBeNull();

  await Promise.all(stalled.map(({ body }) => body!.cancel()));
  const path = '/a'.repeat(24);
  await until(async () => (await rig.api.fetch('GET', `${latest}/download?path=${path}/file`)).ok);
});
