import type { Snapshot } from '../../api/types.js';

/** A path in a snapshot as the API gives it: escaped for showing, with its bytes where they are not UTF-8. */
export interface Place {
  path: string;
  path_base64?: string | undefined;
}

export const ROOT: Place = { path: '/' };

/** As the API takes it. */
export function queryOf({ path, path_base64 }: Place): { path: string } | { path_base64: string } {
  return path_base64 === undefined ? { path } : { path_base64 };
}

/** Two names that are not UTF-8 can look alike. */
export function keyOf({ path, path_base64 }: Place): string {
  return path_base64 ?? path;
}

export function nameOf({ path }: Place): string {
  return path.slice(path.lastIndexOf('/') + 1) || '/';
}

/** From the root down to the place itself. */
export function trailTo({ path, path_base64 }: Place): Place[] {
  const names = path.replace(/\/$/, '').split('/');
  const bytes = path_base64 === undefined ? undefined : atob(path_base64).split('/');
  return names.map((_, depth) =>
    depth === 0
      ? ROOT
      : {
          path: names.slice(0, depth + 1).join('/'),
          path_base64: bytes && btoa(bytes.slice(0, depth + 1).join('/')),
        },
  );
}

/** The deepest place that is known to hold all of a snapshot. */
export function homeOf({ plugin, paths }: Pick<Snapshot, 'plugin' | 'paths'>): Place {
  if (plugin !== 'files') return ROOT;
  const [first = [], ...others] = paths.map((path) => path.split('/').filter(Boolean));
  const fork = first.findIndex(
    (name, depth) => /^\.\.?$/.test(name) || others.some((other) => other[depth] !== name),
  );
  return { path: `/${first.slice(0, fork < 0 ? undefined : fork).join('/')}` };
}

/** The pattern that restores this place, and not its neighbours whose names a `*` in its own would match. */
export function patternOf({ path, path_base64 }: Place): string {
  const bytes = Uint8Array.from(atob(path_base64 ?? ''), (byte) => byte.charCodeAt(0));
  const text = path_base64 === undefined ? path : new TextDecoder().decode(bytes);
  return text.replace(/[*?[\\]/g, '\\$&');
}

export function browseLink(device: string, snapshot: string, place?: Place): string {
  const { path, path_base64 } = place ?? {};
  return `/restore/${device}?${new URLSearchParams({ snapshot, ...(path && { path }), ...(path_base64 && { path_base64 }) })}`;
}

export function downloadLink(device: string, snapshot: string, place: Place): string {
  return `/api/devices/${device}/snapshots/${snapshot}/download?${new URLSearchParams(queryOf(place))}`;
}
