import { messageOf } from '../coded-error.js';
import { displayPath, type BytePath } from '../filesystem/byte-path.js';
import { SETGID, SETUID } from '../filesystem/entry.js';
import * as system from '../filesystem/system.js';
import { parseTimestamp } from '../filesystem/timestamp.js';
import type { TreeNode } from '../repository/node.js';

export const IS_ROOT: boolean = process.geteuid?.() === 0;

/** A new entry inherits these from its directory, and they grant access that the original did not. */
const INHERITED_ACLS = ['system.posix_acl_access', 'system.posix_acl_default'] as BytePath[];

/** As much of a node as is written. Sending threads the rest took a twentieth of a restore of small files. */
export type RestoredNode = Pick<
  TreeNode,
  'name' | 'type' | 'mode' | 'uid' | 'gid' | 'mtime' | 'atime' | 'attributes' | 'linkTarget' | 'device'
>;

export function restoredPart(node: TreeNode): RestoredNode {
  const { name, type, mode, uid, gid, mtime, atime, attributes, linkTarget, device } = node;
  return { name, type, mode, uid, gid, mtime, atime, attributes, linkTarget, device };
}

/** Gives an open entry its node's metadata, and returns a warning for each part that it could not set. */
export function applyMetadata(fd: number, node: RestoredNode): string[] {
  const warnings: string[] = [];
  const attempt = (what: string, set: () => void): void => {
    try {
      set();
    } catch (error) {
      warnings.push(`${what} could not be set: ${messageOf(error)}`);
    }
  };

  // In this order: a change of owner clears setuid bits and capabilities, and attributes need write access.
  const current = system.statHandle(fd);
  let { mode } = node;
  if (current.uid !== node.uid || current.gid !== node.gid) {
    try {
      system.setOwner(fd, node.uid, node.gid);
    } catch (error) {
      // Only root can give files away, so for anyone else this is no news.
      if (IS_ROOT) warnings.push(`its owner could not be set: ${messageOf(error)}`);
      // Under another owner, these bits would lend out the wrong person's rights.
      if (node.type === 'file')
        mode &= ~((current.uid === node.uid ? 0 : SETUID) | (current.gid === node.gid ? 0 : SETGID));
    }
  }
  attempt('its attributes', () => {
    for (const { name } of system.readAttributes(fd)) {
      if (INHERITED_ACLS.includes(name)) system.removeAttribute(fd, name);
    }
  });
  for (const attribute of node.attributes) {
    attempt(`its attribute ${displayPath(attribute.name)}`, () => system.setAttribute(fd, attribute));
  }
  if (node.type !== 'symlink') attempt('its mode', () => system.setMode(fd, mode));
  attempt('its times', () => {
    const modified = parseTimestamp(node.mtime);
    system.setTimes(fd, node.atime === node.mtime ? modified : parseTimestamp(node.atime), modified);
  });
  return warnings;
}
