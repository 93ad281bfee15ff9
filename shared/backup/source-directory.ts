import { hasCode } from '../coded-error.js';
import { childPath, ROOT, type BytePath } from '../filesystem/byte-path.js';
import type { Stat } from '../filesystem/entry.js';
import type { Patterns } from '../filesystem/patterns.js';
import * as system from '../filesystem/system.js';
import { MAX_DEPTH } from '../repository/layout.js';
import type { TreeNode } from '../repository/node.js';
import { describeHandle, newNode, replacedMeanwhile } from './describe.js';
import type { NamedEntry } from './plan.js';
import { crossesOver, isOffLimits, type Selection } from './selection.js';

/** What decides whether a directory's contents are saved. */
export interface EntryRules {
  excludes: Patterns;
  selection: Selection;
}

/** A directory that is open and being saved. */
export interface SourceDirectory {
  fd: number;
  path: BytePath;
  /** Its node, still without a subtree. */
  node: TreeNode;
  depth: number;
  /** Whether all its entries are wanted, or only those on the way to a source path. */
  listed: boolean;
  plan?: NamedEntry;
  /** Set below a previous tree that turned out damaged: the stored copies of these trees may be too. */
  storeTreesAnew: boolean;
}

export function openRoot(plan: NamedEntry): SourceDirectory {
  const fd = system.openDirectoryPath(ROOT);
  const node = describeDirectory(ROOT, fd, plan.isSource);
  return { fd, path: ROOT, node, depth: 0, listed: plan.isSource, plan, storeTreesAnew: false };
}

/** A directory that the rules keep us out of is still opened, and is saved as empty. */
export function openChild(
  parent: SourceDirectory,
  name: BytePath,
  stat: Stat,
  rules: EntryRules,
): SourceDirectory {
  if (parent.depth >= MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} folders deep`);
  const path = childPath(parent.path, name);
  const plan = parent.plan?.children.get(name);
  const isNamed = plan !== undefined;
  const { deviceId } = parent.node;
  // The scan has already applied the excludes to every entry but the named ones.
  const reached =
    parent.listed &&
    !crossesOver(stat, deviceId, rules.selection) &&
    !(isNamed && rules.excludes.matches(path));
  const wanted = reached || plan?.isSource === true;

  // Opening it as a directory sets off an automount, so that is kept for those we mean to enter.
  const fd = (wanted || isNamed ? system.openDirectory : system.openHandle)(parent.fd, name, isNamed);
  try {
    const node = describeDirectory(name, fd, wanted);
    if (node.type !== 'dir') throw replacedMeanwhile();
    const listed = wanted && !isOffLimits(fd, node, deviceId, rules.selection);
    if (plan?.isSource && !listed) throw new Error('it is a virtual file system, or bkp’s own storage');
    return { fd, path, node, depth: parent.depth + 1, listed, plan, storeTreesAnew: parent.storeTreesAnew };
  } catch (error) {
    system.closeHandle(fd);
    throw error;
  }
}

/** One that is only on the way to a source may let us through without letting us read its attributes. */
function describeDirectory(name: BytePath, fd: number, wanted: boolean): TreeNode {
  try {
    return describeHandle(name, fd);
  } catch (error) {
    if (wanted || !hasCode(error, 'EACCES', 'EPERM')) throw error;
    return newNode(name, system.statHandle(fd), []);
  }
}
