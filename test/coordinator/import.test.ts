import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { CoordinatorApi, type ApiPage } from '../harness/coordinator-api.js';
import { ScriptedAgent } from '../harness/coordinator-client.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();

type Device = { id: string; name: string; tenant: string; schedule: string | null };
interface Imported {
  created: Device[];
  updated: Device[];
  errors: { row: number; name: string; reason: string }[];
  enrollments: { device_id: string; token: string }[];
}

const importing = (query: string, file: string | object, api = rig.api) =>
  api.post<Imported>(`/api/devices/import?${query}`, typeof file === 'string' ? Buffer.from(file) : file);
const devicesOf = async (tenant: string) =>
  (await rig.api.get<ApiPage<Device>>(`/api/devices?tenant=${tenant}`)).items;
const exporting = async (query: string) =>
  (await rig.api.fetch('GET', `/api/devices/export?${query}`)).text();
const files = (name: string, config: object) => ({ name, plugin: 'files', config });

test('importing twice, even at the same moment, makes each device once', async () => {
  const tenant = await rig.addTenant();
  const file = 'name,schedule,staleness_hours,paths\nweb,@daily,1.5,/home | /etc\ndb,,,\n';
  const both = await Promise.all([1, 2].map(() => importing(`tenant=${tenant}`, file)));
  expect(both.flatMap(({ created }) => created)).toHaveLength(2);
  expect(both.flatMap(({ updated }) => updated)).toHaveLength(2);
  expect((await devicesOf(tenant)).sort((a, b) => a.name.localeCompare(b.name))).toMatchObject([
    { name: 'db', schedule: null, sources: [] },
    {
      name: 'web',
      schedule: '0 0 * * *',
      staleness_hours: 1.5,
      sources: [{ config: { paths: ['/home', '/etc'] } }],
    },
  ]);
});

test('a bad schedule leaves a new device unscheduled and a known one as it was, and says why', async () => {
  const tenant = await rig.addTenant();
  await importing(`tenant=${tenant}`, 'name,schedule\nknown,0 2 * * *');
  const reason = expect.stringContaining('4 were found');
  expect(await importing(`tenant=${tenant}`, 'name,schedule\nknown,/15 * * *\nnew,/15 * * *')).toMatchObject({
    created: [{ name: 'new', schedule: null }],
    updated: [{ name: 'known', schedule: '0 2 * * *' }],
    errors: [
      { row: 2, name: 'known', reason },
      { row: 3, name: 'new', reason },
    ],
  });
});

test('any other bad row is refused with its cause, and stops no other', async () => {
  const rows = [',1,,', 'a,soon,,', 'b,,home,', 'c,,,absent', 'good,,,', 'good,2,,'];
  const { created, errors } = await importing(
    `tenant=${await rig.addTenant()}`,
    `name,staleness_hours,paths,profile\n${rows.join('\n')}`,
  );
  expect(created).toMatchObject([{ name: 'good', staleness_hours: null }]);
  const causes = [/name/, /"soon"/, /absolute/, /"absent"/, /row 6 already/];
  expect(errors.map(({ reason }) => reason)).toEqual(causes.map((cause) => expect.stringMatching(cause)));
});

test("paths keep a source's name and settings, and an empty cell keeps the sources", async () => {
  const query = `tenant=${await rig.addTenant()}`;
  await importing(query, [{ name: 'web', sources: [files('home', { paths: ['/a'], exclude: ['*.iso'] })] }]);
  await importing(query, 'name,paths\nweb,/b');
  const sources = [files('home', { paths: ['/b'], exclude: ['*.iso'] })];
  expect((await importing(query, 'name,paths\nweb,')).updated).toMatchObject([{ sources }]);
});

test('the customer column finds customers in any case, and adds them only when asked', async () => {
  const [known, unknown] = [`Acme ${randomUUID()}`, randomUUID()];
  const { id } = await rig.api.post('/api/tenants', { name: known });
  const file = `customer,name\n${known.toUpperCase()},web\n${unknown},web`;
  expect(await importing('', file)).toMatchObject({ created: [{ tenant: id }], errors: [{ row: 3 }] });
  expect(await importing('create_customers=true', file)).toMatchObject({ created: [{}], errors: [] });
  await expect(importing('', 'name\nweb')).rejects.toThrow(/400.*tenant_required/);
});

test('an import lets an operator neither add customers nor change retention', async () => {
  const { token } = await rig.api.post<{ token: string }>('/api/tokens', { name: 'a', role: 'operator' });
  const operator = new CoordinatorApi(rig.api.url, token);
  await expect(importing('create_customers=true', 'customer,name\nnew,a', operator)).rejects.toThrow(/403/);
  const result = await importing(
    `tenant=${rig.tenant}`,
    [{ name: 'a', retention: { keep_last: 1 } }],
    operator,
  );
  expect(result).toMatchObject({
    created: [],
    errors: [{ reason: expect.stringContaining('retention:manage') }],
  });
});

test('one call gives working enrolment tokens, for the devices that have no agent yet', async () => {
  const query = `tenant=${await rig.addTenant()}&enroll=true`;
  const [first, second] = (await importing(query, 'name\na\nb')).enrollments;
  expect((await ScriptedAgent.enroll(first!.token)).deviceId).toBe(first!.device_id);
  expect((await importing(query, 'name\na\nb')).enrollments).toMatchObject([
    { device_id: second!.device_id },
  ]);

  const { enrollments } = await rig.api.post<Imported>('/api/enrollments', { devices: [second!.device_id] });
  expect((await ScriptedAgent.enroll(enrollments[0]!.token)).deviceId).toBe(second!.device_id);
  expect(JSON.stringify(await rig.api.get('/api/audit'))).not.toContain(first!.token);
});

test.for(['csv', 'json'])('a %s export imports back to the same devices', async (format) => {
  const tenant = await rig.addTenant();
  const query = `tenant=${tenant}`;
  await rig.api.post(`/api/profiles?${query}`, {
    name: 'office',
    schedule: '0 3 * * *',
    sources: [files('p', { paths: ['/p'] })],
  });
  const { created, errors } = await importing(query, [
    { name: '=HYPERLINK("x");+1', schedule: '0 2 1,15 * *', staleness_hours: 1.125, paths: ['/a b', '/é'] },
    { name: "'=quoted", retention: { keep_daily: 3 }, paths: ['/with|bar', '/space '] },
    { name: 'inherits', profile: 'office' },
    { name: 'on demand', profile: 'office', schedule: null },
    {
      name: '007',
      sources: [files('one', { paths: ['/1'], exclude: ['"'] }), files('two', { paths: ['/2'] })],
    },
  ]);
  expect(errors).toEqual([]);
  const text = await exporting(`${query}&format=${format}`);
  const file = format === 'json' ? JSON.parse(text) : text;
  if (format === 'csv') expect(text).toContain(`"'=HYPERLINK(""x"");'+1"`);

  expect(await importing('', file)).toMatchObject({ updated: created, errors: [], ignored_columns: [] });
  for (const { id } of created) await rig.api.call('DELETE', `/api/devices/${id}`);
  const anew = created.map((device) => ({ ...device, id: expect.any(String) }));
  expect((await importing('', file)).created).toEqual(anew);
});

test('a secret is in no export and no audit entry, and survives an export being imported', async () => {
  const query = `tenant=${await rig.addTenant()}`;
  const sources = [files('db', { paths: ['/db'], secrets: { SECRET_DB: 'hunter2' } })];
  const { id, ...device } = (await importing(query, [{ name: 'db', sources }])).created[0]!;
  const csv = await exporting(query);
  const audit = JSON.stringify(await rig.api.get(`/api/audit?${query}`));
  expect(audit).toContain(id);
  expect(csv + (await exporting(`${query}&format=json`)) + audit).not.toContain('hunter2');
  expect((await importing(query, csv)).updated).toEqual([{ id, ...device }]);

  await rig.api.call('DELETE', `/api/devices/${id}`);
  expect((await importing(query, csv)).errors[0]?.reason).toContain('Enter the secret itself');
});

test('files larger than a batch import and export whole', async () => {
  const query = `tenant=${await rig.addTenant()}`;
  const names = Array.from({ length: 1100 }, (_, position) => `device ${position}`);
  await importing(query, ['name', ...names].join('\n'));
  const exported = JSON.parse(await exporting(`${query}&format=json`)) as Device[];
  expect(exported.map(({ name }) => name).sort()).toEqual(names.sort());
});
