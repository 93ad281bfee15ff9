import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isWithin } from '../../shared/policy.js';
import { allowedRestoreTarget } from '../policy.js';

export interface Place {
  /** In the snapshot. */
  path: string;
  /** On this device, with no symlink in it. */
  real: string;
}

/** Where each of a snapshot's paths goes back to. Throws, before anything is written, unless the policy allows them all. */
export function placesOf(folder: string, paths: string[]): Place[] {
  const places = paths
    .map((path) => widestMissing(folder, resolve('/', path)))
    .sort((a, b) => a.path.length - b.path.length);
  return places.filter(
    (place, position) => !places.slice(0, position).some(({ path }) => isWithin(path, place.path)),
  );
}

/** Folders above it that are missing come from the snapshot too, where the policy reaches, so that they get their owners back. */
function widestMissing(folder: string, path: string): Place {
  const place = { path, real: allowedRestoreTarget(folder, path) };
  if (existsSync(dirname(path))) return place;
  try {
    return widestMissing(folder, dirname(path));
  } catch {
    return place;
  }
}
