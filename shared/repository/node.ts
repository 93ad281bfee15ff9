import type { BytePath } from '../filesystem/byte-path.js';
import { identityOf, type ExtendedAttribute, type Stat } from '../filesystem/entry.js';
import type { Timestamp } from '../filesystem/timestamp.js';
import { idOf, type Id } from './layout.js';

/** One entry of a directory, as a tree holds it. Its times are in UTC. */
export interface TreeNode extends Stat {
  name: BytePath;
  atime: Timestamp;
  user: string;
  group: string;
  attributes: ExtendedAttribute[];
  /** A file's blobs, in order. */
  content: Id[];
  linkTarget?: BytePath;
  subtree?: Id;
}

/** The same for all names of one file. Content is part of it, as inodes get reused while a backup runs. */
export function hardLinkKey(node: TreeNode): string | undefined {
  if (!isHardLinked(node)) return undefined;
  const content = `${node.type} ${node.device} ${node.linkTarget ?? node.content.join()}`;
  return `${identityOf(node)} ${idOf(Buffer.from(content))}`;
}

export function isHardLinked(node: Stat): boolean {
  return node.type !== 'dir' && node.links > 1;
}

export function haveSameContent(a: TreeNode, b: TreeNode): boolean {
  return (
    a.type === b.type &&
    a.linkTarget === b.linkTarget &&
    a.device === b.device &&
    a.content.length === b.content.length &&
    a.content.every((blob, position) => blob === b.content[position])
  );
}

type Metadata = Pick<TreeNode, 'mode' | 'uid' | 'gid' | 'mtime' | 'attributes'>;

/** Compares what a restore sets. */
export function haveSameMetadata(a: Metadata, b: Metadata): boolean {
  return (
    a.mode === b.mode &&
    a.uid === b.uid &&
    a.gid === b.gid &&
    a.mtime === b.mtime &&
    a.attributes.length === b.attributes.length &&
    (a.attributes.length === 0 || areAmong(a.attributes, b.attributes))
  );
}

function areAmong(some: ExtendedAttribute[], all: ExtendedAttribute[]): boolean {
  const values = new Map(all.map(({ name, value }) => [name, value]));
  return some.every(({ name, value }) => values.get(name) === value);
}

/** Whether nothing can have written to a file between two looks at it. */
export function isUntouched(before: Stat, after: Stat): boolean {
  return (
    before.type === after.type &&
    before.size === after.size &&
    before.mtime === after.mtime &&
    before.ctime === after.ctime &&
    before.inode === after.inode
  );
}
