import { hasCode } from '../coded-error.js';
import { errors } from '../errors.js';
import type { BytePath } from '../filesystem/byte-path.js';
import * as system from '../filesystem/system.js';
import { idOf, type Id } from '../repository/layout.js';
import type { RestoredNode } from './metadata.js';

/** Where an entry goes. It is made under a partial name, and gets its own only once it is whole. */
export interface Placement {
  directory: number;
  node: RestoredNode;
  /** Whether something that already has the name may be replaced. */
  replace: boolean;
}

/**
 * The same on every restore of a snapshot, so that a rerun finds what an interrupted one left.
 * It depends on the root tree's hash, so no entry of that snapshot can bear it.
 */
export function partialName(rootTree: Id, name: BytePath): BytePath {
  return `.bkp-partial-${idOf(Buffer.from(rootTree + name, 'latin1')).slice(0, 24)}` as BytePath;
}

/** Gives a finished entry its name. Nothing that exists is ever written to, so links to it are safe. */
export function publish({ directory, node, replace }: Placement, partial: BytePath): void {
  if (system.renameToFreeName(directory, partial, node.name)) return;
  const existing = system.statEntry(directory, node.name);
  if (existing && !replace) throw errors.target_differs();
  // Fails for a directory that still holds something, which no restore should delete.
  if (existing?.type === 'dir') system.removeEntry(directory, node.name);
  system.renameEntry(directory, partial, node.name);
}

/** Makes an entry under its partial name and publishes it. A failure leaves nothing behind. */
export function place<T>(rootTree: Id, placement: Placement, make: (partial: BytePath) => T): T {
  return withPartial(rootTree, placement, (partial) => {
    const made = overLeftover(placement.directory, partial, make);
    publish(placement, partial);
    return made;
  });
}

/** One step with an entry's partial name. If it fails, what has that name goes. */
export function withPartial<T>(rootTree: Id, placement: Placement, step: (partial: BytePath) => T): T {
  const partial = partialName(rootTree, placement.node.name);
  try {
    return step(partial);
  } catch (error) {
    discard(placement.directory, partial);
    throw error;
  }
}

export function overLeftover<T>(directory: number, partial: BytePath, make: (partial: BytePath) => T): T {
  try {
    return make(partial);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
    system.removeEntry(directory, partial);
    return make(partial);
  }
}

export function discard(directory: number, partial: BytePath): void {
  try {
    system.removeEntry(directory, partial);
  } catch {
    // The failure that brought us here is the one to report.
  }
}
