import { DAY } from '../../shared/clock.js';
import { removeAll } from '../../shared/prune/remove.js';
import type { Storage } from '../../shared/storage/storage.js';
import { newId } from '../database/ids.js';
import { extendLocks } from '../maintenance/extension.js';
import { lockStepDays } from '../margins.js';

// A volume is a restic repository that takes the copies of one lock step. They share their data and one
// lock date, which is in the volume's name. So while copies succeed nothing is extended, and a volume goes whole.

export const COPIES_FOLDER = 'bkp-coordinator/';

const VOLUME_KEY = new RegExp(`^${COPIES_FOLDER}\\d{4}-\\d\\d-\\d\\d-[0-9a-f]{24}/`);

/** The prefix of the volume for a copy made now: `current`, while its lock outlasts that of every device's repository. */
export function volumeFor(current: string | null, floorDays: number, now: Date): string {
  const step = lockStepDays(floorDays) * DAY;
  const end = new Date((Math.floor(now.getTime() / step) + 3) * step);
  const start = `${COPIES_FOLDER}${end.toISOString().slice(0, 10)}-`;
  return current?.startsWith(start) ? current : `${start}${newId()}/`;
}

export function lockEndOf(volume: string): Date {
  return new Date(volume.slice(COPIES_FOLDER.length, COPIES_FOLDER.length + 10));
}

/** The keys in each volume, by its prefix. */
export async function listVolumes(storage: Storage): Promise<Map<string, string[]>> {
  const volumes = new Map<string, string[]>();
  for await (const { key } of storage.list(COPIES_FOLDER)) {
    const volume = VOLUME_KEY.exec(key)?.[0];
    if (volume === undefined) continue;
    if (!volumes.has(volume)) volumes.set(volume, []);
    volumes.get(volume)!.push(key);
  }
  return volumes;
}

export function copyKeysIn(volume: string, keys: string[]): string[] {
  return keys.filter((key) => key.startsWith(`${volume}snapshots/`));
}

/** Extends the lock of the last volume that holds a copy. */
export async function relockNewest(storage: Storage, until: Date): Promise<void> {
  const used = [...(await listVolumes(storage))].filter(
    ([volume, keys]) => copyKeysIn(volume, keys).length > 0,
  );
  const [, keys = []] = used.sort(([a], [b]) => a.localeCompare(b)).at(-1) ?? [];
  await extendLocks(storage, keys, until);
}

/** Call it only once `newest` holds a copy that has been read back. */
export async function deleteEndedVolumes(storage: Storage, newest: string, now: Date): Promise<void> {
  for (const [volume, keys] of await listVolumes(storage)) {
    if (volume === newest || !(lockEndOf(volume) <= now)) continue;
    // The copies go first, so that none is ever left without its data.
    const stayed = await removeAll(storage, copyKeysIn(volume, keys));
    if (stayed.length === 0) await removeAll(storage, keys);
  }
}
