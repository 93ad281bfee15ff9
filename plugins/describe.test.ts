import { expect, test } from 'vitest';
import { markedSettings } from '../shared/source-config/marked.js';
import { builtinDescriptions } from './builtin/schemas.js';
import { describePlugin } from './describe.js';
import { BUILTIN_NAMES, pluginAt } from './registry.js';
import { field, z } from './sdk/index.js';

const schemaOf = (config: z.ZodType) =>
  describePlugin({ name: 'test', apiVersion: 1, config, archive: () => ({}) }, '1').schema;

test('the coordinator knows each built-in as the device does', async () => {
  const plugins = await Promise.all(BUILTIN_NAMES.toSorted().map((name) => pluginAt(name)));
  expect(builtinDescriptions().toSorted((a, b) => (a.name < b.name ? -1 : 1))).toMatchObject(
    plugins.map(({ name, restore }) => ({ name, live_restore: restore !== undefined })),
  );
});

test('a role survives wherever its field is put, and however it is refined', () => {
  const secret = field.secret().min(1).refine(Boolean).describe('a secret');
  const config = z.object({
    plain: z.string(),
    nullable: secret.nullable(),
    changed: secret.transform((text) => text.trim()),
    list: z.array(z.tuple([z.string(), secret])),
    byName: z.record(z.string(), secret.meta({ id: 'shared' })),
    union: z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('a') }),
      z.object({ kind: z.literal('b'), key: secret }),
    ]),
    nested: z.object({ tool: field.program().default('dump') }).prefault({}),
    json: z.json(),
  });
  const settings = {
    plain: '',
    nullable: 'a',
    changed: 'b',
    list: [['', 'c']],
    byName: { toString: 'd' },
    union: { kind: 'b', key: 'e' },
    json: [['']],
  };
  const found = markedSettings(schemaOf(config), settings).map(({ role, value }) => `${role} ${value}`);
  expect(found).toEqual(['secret a', 'secret b', 'secret c', 'secret d', 'secret e', 'program dump']);
});

test('a secret in a recursive schema is refused, since its role would be lost', () => {
  const node: z.ZodType = z.object({ key: field.secret(), next: z.lazy(() => node).optional() });
  expect(() => schemaOf(z.object({ node }))).toThrow(/recursive/);
});

test.each([
  [field.host(), ['a,b', '-x', 'a:1', '/a/../b', 'a b']],
  [field.url(), ['file:///a', 'http://ann:pw@host']],
  [field.program(), ['./dump', '/a/../sh']],
  [field.writePath(), ['a', '/allowed/link/../b']],
])('a field refuses what would get round the policy (%#)', (schema, values) => {
  expect(values.filter((value) => schema.safeParse(value).success)).toEqual([]);
});
