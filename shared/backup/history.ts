import { posix, resolve } from 'node:path';
import type { Snapshot } from '../repository/snapshots.js';

/** The newest snapshot among those that cover the most of these paths. */
export function chooseParent(history: Snapshot[], paths: string[]): Snapshot | undefined {
  const lineages = paths.map((path) => lineageOf(resolve(path)));
  let best: { snapshot: Snapshot; covered: number } | undefined;
  for (const snapshot of history) {
    const sources = new Set(snapshot.paths);
    const covered = lineages.filter((lineage) => lineage.some((path) => sources.has(path))).length;
    if (covered > 0 && covered >= (best?.covered ?? 0)) best = { snapshot, covered };
  }
  return best?.snapshot;
}

/** An absolute path, and each folder above it. */
export function lineageOf(path: string): string[] {
  return path === '/' ? [path] : [path, ...lineageOf(posix.dirname(path))];
}
