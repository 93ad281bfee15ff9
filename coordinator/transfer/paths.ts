import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { errors } from '../errors.js';
import type { SourceFields } from '../fleet/sources.js';

/** The plugin that the `paths` column stands for, and the name of a source that it makes. */
const FILES = 'files';

export function splitPaths(cell: string): string[] {
  return cell
    .split(/[|\r\n]/)
    .map((path) => path.trim())
    .filter(Boolean);
}

/** Gives a device's files source these paths. Its name and other settings stay, as do the other sources. */
export function withPaths(sources: SourceFields[], paths: string[]): SourceFields[] {
  const candidates = sources.filter(({ plugin }) => plugin === FILES);
  if (candidates.length === 0) return [...sources, { name: FILES, plugin: FILES, config: { paths } }];
  const chosen = candidates.length === 1 ? candidates[0] : candidates.find(({ name }) => name === FILES);
  if (!chosen)
    throw errors.invalid_request('paths: the device has several files sources. Give `sources` instead');
  return sources.map((source) =>
    source === chosen ? { ...source, config: { ...source.config, paths } } : source,
  );
}

const pathList = z.array(z.string());

/** The `paths` cell that gives exactly these sources, if there is one. */
export function pathsCellFor(sources: SourceFields[]): string | undefined {
  const cell = pathList.safeParse(sources[0]?.config.paths).data?.join('|');
  return cell && isDeepStrictEqual(withPaths([], splitPaths(cell)), sources) ? cell : undefined;
}
