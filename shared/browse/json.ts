import { escapeBytes, isText, toBytes, toText, type BytePath } from '../filesystem/byte-path.js';
import type { EntryType } from '../filesystem/entry.js';
import type { TreeNode } from '../repository/node.js';
import type { Change, Difference } from './diff.js';

// Entries as the command line and the API both give them.

export interface PathJson {
  path: string;
  path_base64?: string;
}

export interface EntryJson extends PathJson {
  type: EntryType;
  size?: number;
  mode: string;
  uid: number;
  gid: number;
  mtime: string;
  link_target?: string;
  link_target_base64?: string;
}

export interface DifferenceJson extends PathJson {
  change: Change;
  type: EntryType;
}

/** JSON holds only text, so a path that is not UTF-8 is given escaped, and exactly in base64. */
export function pathJson(path: BytePath): PathJson {
  if (isText(path)) return { path: toText(path) };
  return { path: escapeBytes(path), path_base64: toBytes(path).toString('base64') };
}

export function entryJson(path: BytePath, node: TreeNode): EntryJson {
  const link = node.linkTarget === undefined ? undefined : pathJson(node.linkTarget);
  return {
    ...pathJson(path),
    type: node.type,
    size: node.type === 'file' ? node.size : undefined,
    mode: node.mode.toString(8).padStart(4, '0'),
    uid: node.uid,
    gid: node.gid,
    mtime: node.mtime,
    link_target: link?.path,
    link_target_base64: link?.path_base64,
  };
}

export function differenceJson({ path, change, before, after }: Difference): DifferenceJson {
  return { ...pathJson(path), change, type: (after ?? before)!.type };
}
