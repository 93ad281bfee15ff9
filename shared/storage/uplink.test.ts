import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { MINUTE, SECOND } from '../clock.js';
import { KIB, MIB } from '../sizes.js';
import { storageErrors } from './errors.js';
import type { Storage } from './storage.js';
import { AdaptiveUplink } from './uplink.js';
import { Wire } from './wire.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const PACK = Buffer.alloc(16 * MIB);
const PACKS = 9;

/** Sends packs three at a time, as a packer does, over a simulated link that breaks every `lifetime`. */
async function upload(bytesPerSecond: number, lifetime = Infinity) {
  const wire = new Wire();
  const start = performance.now();
  const era = () => Math.floor((performance.now() - start) / lifetime);
  const stored: { bytes: number; time: number }[] = [];
  let busyUntil = 0;

  const create: Storage['create'] = async (_key, data, options) => {
    const [began, firstEra] = [performance.now(), era()];
    for await (const slice of wire.send(data)) {
      busyUntil = Math.max(busyUntil, performance.now()) + (slice.length * SECOND) / bytesPerSecond;
      await new Promise((resolve) => setTimeout(resolve, busyUntil - performance.now()));
      if (era() !== firstEra || options?.signal?.aborted) throw storageErrors.storage_unavailable('', 'cut');
    }
    stored.push({ bytes: data.length, time: performance.now() - began });
  };
  const uplink = new AdaptiveUplink({ create } as Storage, wire, { patience: MINUTE });
  const sendPacks = async () => {
    for (let pack = 0; pack < PACKS / 3; pack++) {
      for (let blobs = 16; blobs > 0;) {
        const count = Math.min(blobs, Math.max(1, Math.floor(uplink.packBytes / MIB)));
        if (await uplink.offer('', PACK.subarray(0, count * MIB), count > 1)) blobs -= count;
      }
    }
  };
  await Promise.all([sendPacks(), sendPacks(), sendPacks(), vi.runAllTimersAsync()]);
  expect(stored.reduce((sum, { bytes }) => sum + bytes, 0)).toBe(PACKS * PACK.length);
  return { stored, waste: wire.up.moved / (PACKS * PACK.length) - 1 };
}

test('a good link gets whole packs, and nothing twice', async () => {
  const { stored, waste } = await upload(MIB);
  expect([stored.length, waste]).toEqual([PACKS, 0]);
});

test('at 64 KiB/s no pack takes two minutes', async () => {
  const { stored, waste } = await upload(64 * KIB);
  expect(Math.max(...stored.map(({ time }) => time))).toBeLessThan(2 * MINUTE);
  expect(waste).toBeLessThan(0.03);
});

test.each([
  [64 * KIB, 3 * MINUTE],
  [512 * KIB, 30 * SECOND],
])('at %d bytes a second, with a break every %d ms, most of what is sent counts', async (rate, lifetime) => {
  expect((await upload(rate, lifetime)).waste).toBeLessThan(0.35);
});
