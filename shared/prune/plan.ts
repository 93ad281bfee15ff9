import { TARGET_BYTES } from '../backup/packer.js';
import { PACK_OVERHEAD } from '../repository/pack.js';
import type { PackUse } from './survey.js';

/** Dead space up to this share of the live data is cheaper to keep than to copy around. */
export const MAX_DEAD_SHARE = 0.05;
/** Packs below a quarter of the target size are merged, once there are this many of a kind. */
const SMALL_PACKS_TOLERATED = 8;

/**
 * Chooses the packs whose live blobs should move to new ones. Damaged and mostly dead packs always
 * go. Others go only while no more than `copyShare` of the live data is being copied: under a lock,
 * both copies are paid for until the old one may be deleted.
 */
export function planRepack(packs: PackUse[], copyShare: number): PackUse[] {
  const live = packs.filter((pack) => pack.liveBytes > 0);
  const liveBytes = sum(live, (pack) => pack.liveBytes);
  const chosen = new Set(live.filter((pack) => pack.unsound || deadIn(pack) > pack.liveBytes));
  let allowance = liveBytes * copyShare;
  let deadBytes = sum(live, (pack) => (chosen.has(pack) ? 0 : deadIn(pack)));
  const choose = (pack: PackUse): void => {
    chosen.add(pack);
    allowance -= pack.liveBytes;
    deadBytes -= deadIn(pack);
  };

  for (const pack of live.toSorted((a, b) => deadIn(b) / b.size - deadIn(a) / a.size)) {
    if (allowance <= 0 || deadBytes <= liveBytes * MAX_DEAD_SHARE || deadIn(pack) === 0) break;
    if (!chosen.has(pack)) choose(pack);
  }
  for (const type of ['tree', 'data'] as const) {
    const small = live.filter(
      (pack) => pack.type === type && pack.size < TARGET_BYTES[type] / 4 && !chosen.has(pack),
    );
    if (small.length < SMALL_PACKS_TOLERATED) continue;
    for (const [position, pack] of small.sort((a, b) => a.size - b.size).entries()) {
      // It takes two to merge.
      if (allowance > 0 || position < 2) choose(pack);
    }
  }
  return [...chosen];
}

export function sum<T>(items: Iterable<T>, measure: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += measure(item);
  return total;
}

function deadIn(pack: PackUse): number {
  return pack.size - pack.liveBytes - PACK_OVERHEAD;
}
