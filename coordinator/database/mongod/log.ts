import { copyFile, stat, truncate } from 'node:fs/promises';
import { MIB } from '../../../shared/sizes.js';

export const MAX_LOG_BYTES = 16 * MIB;

/** Keeps one older log beside it. mongod appends, so its log can be emptied while it runs. */
export async function rotateIfLarge(path: string): Promise<void> {
  if ((await stat(path)).size <= MAX_LOG_BYTES) return;
  await copyFile(path, `${path}.1`);
  await truncate(path);
}
