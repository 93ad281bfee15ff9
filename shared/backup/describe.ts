import type { BytePath } from '../filesystem/byte-path.js';
import type { ExtendedAttribute, Stat } from '../filesystem/entry.js';
import * as system from '../filesystem/system.js';
import type { BlobIndex } from '../repository/blob-index.js';
import type { Id } from '../repository/layout.js';
import { isUntouched, type TreeNode } from '../repository/node.js';

export function newNode(
  name: BytePath,
  stat: Stat,
  attributes: ExtendedAttribute[],
  content: Id[] = [],
): TreeNode {
  // Spelled out, since a spread here costs a tenth of a backup in which nothing changed.
  return {
    name,
    type: stat.type,
    mode: stat.mode,
    uid: stat.uid,
    gid: stat.gid,
    size: stat.size,
    links: stat.links,
    mtime: stat.mtime,
    ctime: stat.ctime,
    inode: stat.inode,
    deviceId: stat.deviceId,
    device: stat.device,
    // As restic does: a real access time would change the tree whenever a file was read.
    atime: stat.mtime,
    user: system.userName(stat.uid),
    group: system.groupName(stat.gid),
    attributes,
    content,
    linkTarget: undefined,
    subtree: undefined,
  };
}

/** The node of an entry that has no content to read, from a handle on it. */
export function describeHandle(name: BytePath, fd: number): TreeNode {
  const node = newNode(name, system.statHandle(fd), system.readAttributes(fd));
  if (node.type === 'symlink') node.linkTarget = system.readLink(fd, '' as BytePath);
  return node;
}

/** A symlink, pipe, socket or device. It is recorded, never opened. */
export function describeSpecial(directory: number, name: BytePath, follow = false): TreeNode {
  const node = system.withHandle(system.openHandle(directory, name, follow), (fd) =>
    describeHandle(name, fd),
  );
  if (node.type === 'file' || node.type === 'dir') throw replacedMeanwhile();
  return node;
}

export function replacedMeanwhile(): Error {
  return new Error('it was replaced by another kind of file while it was read');
}

/** The node for a file that need not be read: nothing has touched it, and all its data is in storage. */
export function reuseFile(
  stat: Stat,
  previous: TreeNode | undefined,
  stored: BlobIndex,
): TreeNode | undefined {
  if (!previous || !isUntouched(previous, stat) || !previous.content.every((id) => stored.has('data', id))) {
    return undefined;
  }
  // Setting an attribute moves ctime, so those are unchanged too.
  return newNode(previous.name, stat, previous.attributes, previous.content);
}
