import { expect, test } from 'vitest';
import { GIB, MIB } from '../../shared/sizes.js';
import { Reserve } from './reserve.js';

const reached = { code: 'reserve_reached', permanent: true };

function diskWith(free: number | null, occupied = 0, given?: number) {
  const disk = { free };
  const gauge = () => Promise.resolve({ basis: 'file_system', bytes: disk.free, explanation: '' } as const);
  return { disk, reserve: new Reserve(gauge, () => Promise.resolve(occupied), given) };
}

test('a small disk fills up to a twentieth, and takes packs again as soon as space is freed', async () => {
  const { disk, reserve } = diskWith(100 * MIB);
  for (; disk.free! > 5 * MIB; disk.free! -= MIB) await reserve.claim(MIB);
  await expect(reserve.claim(MIB)).rejects.toMatchObject(reached);
  disk.free = 50 * MIB;
  await reserve.claim(MIB);
});

test('a large disk keeps 5 GiB, unless another reserve is given', async () => {
  await diskWith(6 * GIB, 1000 * GIB).reserve.claim(GIB);
  await expect(diskWith(6 * GIB, 1000 * GIB).reserve.claim(GIB + 1)).rejects.toMatchObject(reached);
  await diskWith(6 * GIB, 1000 * GIB, 0).reserve.claim(6 * GIB);
});

test('storage that does not give its free space stops no backup', async () => {
  await expect(diskWith(null, 0, GIB).reserve.claim(GIB)).resolves.toBeUndefined();
});
