import { expect, test } from 'vitest';
import type { EntryJson } from '../../shared/browse/json.js';
import type { ApiPage } from '../harness/coordinator-api.js';
import { useRig } from '../harness/coordinator-rig.js';
import { Forge } from '../harness/forge.js';
import { addRigDevice } from '../harness/rig-device.js';

const rig = useRig();
const ENTRIES = 1_000_000;
const nameOf = (position: number) => String(position).padStart(7, '0');

test('a folder of a million entries is paged from its first to its last', async () => {
  const device = await addRigDevice(rig);
  await device.backUp(async (repository) => {
    const forge = new Forge(repository);
    const file = forge.file('', 'content');
    const nodes = Array.from({ length: ENTRIES }, (_, position) => ({ ...file, name: nameOf(position) }));
    const tree = forge.blob('tree', `${JSON.stringify({ nodes })}\n`);
    await forge.storePacks();
    return tree;
  });

  const url = `${device.url}/snapshots/latest/entries?limit=1000`;
  let seen = 0;
  for (let cursor: string | null = ''; cursor !== null;) {
    const page: ApiPage<EntryJson> = await rig.api.get(url + (cursor && `&cursor=${cursor}`));
    expect(page.items[0]!.path).toBe(`/${nameOf(seen)}`);
    seen += page.items.length;
    cursor = page.next;
  }
  expect(seen).toBe(ENTRIES);
});
