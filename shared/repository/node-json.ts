import {
  escapeBytes,
  fromBytes,
  fromText,
  isEntryName,
  isText,
  toBytes,
  toText,
  type BytePath,
} from '../filesystem/byte-path.js';
import {
  ENTRY_TYPES,
  SETGID,
  SETUID,
  STICKY,
  type EntryType,
  type ExtendedAttribute,
} from '../filesystem/entry.js';
import { inUtc, isTimestamp, type Timestamp } from '../filesystem/timestamp.js';
import { isId, type Id } from './layout.js';
import { isHardLinked, type TreeNode } from './node.js';
import { quoteName, unquoteName } from './quoted-name.js';

// The format holds Go's FileMode, which has these bits in places of its own.
const GO_TYPE_BITS: Record<EntryType, number> = {
  file: 0,
  dir: 2 ** 31,
  symlink: 2 ** 27,
  dev: 2 ** 26,
  chardev: 2 ** 26 + 2 ** 21,
  fifo: 2 ** 25,
  socket: 2 ** 24,
};
const GO_SETUID = 2 ** 23;
const GO_SETGID = 2 ** 22;
const GO_STICKY = 2 ** 20;

const MAX_UINT64 = 2n ** 64n - 1n;

/** Written by hand, in restic's field order, because `JSON.stringify` has no 64-bit integers. */
export function encodeNode(node: TreeNode): string {
  const { type, mode, linkTarget } = node;
  const goMode =
    GO_TYPE_BITS[type] +
    (mode & 0o777) +
    (mode & SETUID ? GO_SETUID : 0) +
    (mode & SETGID ? GO_SETGID : 0) +
    (mode & STICKY ? GO_STICKY : 0);
  let json =
    `{"name":${quoteName(node.name)},"type":"${type}","mode":${goMode},"mtime":"${node.mtime}",` +
    `"atime":"${node.atime}","ctime":"${node.ctime}","uid":${node.uid},"gid":${node.gid}`;
  if (node.user) json += `,"user":${JSON.stringify(node.user)}`;
  if (node.group) json += `,"group":${JSON.stringify(node.group)}`;
  json += `,"inode":${node.inode}`;
  // Device ids can change at each boot, which would change every tree. Only hard links need them.
  if (isHardLinked(node)) json += `,"device_id":${node.deviceId}`;
  if (type === 'file') json += `,"size":${node.size}`;
  if (type !== 'dir') json += `,"links":${node.links}`;
  if (linkTarget !== undefined) {
    json += `,"linktarget":${JSON.stringify(toText(linkTarget))}`;
    if (!isText(linkTarget)) json += `,"linktarget_raw":"${toBytes(linkTarget).toString('base64')}"`;
  }
  if (node.attributes.length > 0) {
    const attributes = node.attributes.map(({ name, value }) => ({ name: toText(name), value }));
    json += `,"extended_attributes":${JSON.stringify(attributes)}`;
  }
  if (node.device !== 0n) json += `,"device":${node.device}`;
  json += `,"content":${type === 'file' ? JSON.stringify(node.content) : 'null'}`;
  return node.subtree === undefined ? `${json}}` : `${json},"subtree":"${node.subtree}"}`;
}

/** Takes parsed JSON of any shape, with its 64-bit integers as strings, and throws if it is not a node. */
export function decodeNode(stored: Record<string, unknown>): TreeNode {
  const name = unquoteName(text(stored.name));
  if (!isEntryName(name))
    throw new Error(`it has an entry named ${JSON.stringify(escapeBytes(name.slice(0, 255)))}`);
  const type = text(stored.type) as EntryType;
  if (!Object.hasOwn(ENTRY_TYPES, type)) throw new Error('it has an entry of unknown type');
  const goMode = count(stored.mode);
  const mtime = time(stored.mtime);
  return {
    name,
    type,
    mode:
      (goMode & 0o777) |
      (goMode & GO_SETUID ? SETUID : 0) |
      (goMode & GO_SETGID ? SETGID : 0) |
      (goMode & GO_STICKY ? STICKY : 0),
    uid: count(stored.uid),
    gid: count(stored.gid),
    size: count(stored.size, Number.MAX_SAFE_INTEGER),
    links: count(stored.links),
    mtime,
    ctime: time(stored.ctime),
    inode: bigCount(stored.inode),
    deviceId: bigCount(stored.device_id),
    device: bigCount(stored.device),
    atime: stored.atime === stored.mtime ? mtime : time(stored.atime),
    user: text(stored.user),
    group: text(stored.group),
    attributes: stored.extended_attributes ? list(stored.extended_attributes).map(attribute) : [],
    content: type === 'file' ? contentOf(stored) : [],
    linkTarget: type === 'symlink' ? linkTargetOf(stored) : undefined,
    subtree: type === 'dir' ? id(stored.subtree) : undefined,
  };
}

/** Some versions of restic recorded, and reported as errors, Windows files of which they could save nothing. */
export function isPlaceholder({ type, content, subtree }: Record<string, unknown>): boolean {
  return (type === 'irregular' || type === '') && !content && !subtree;
}

function contentOf({ content, size }: Record<string, unknown>): Id[] {
  return content === null && !size ? [] : list(content).map(id);
}

function linkTargetOf({ linktarget, linktarget_raw }: Record<string, unknown>): BytePath {
  return linktarget_raw ? fromBytes(Buffer.from(text(linktarget_raw), 'base64')) : fromText(text(linktarget));
}

function attribute(stored: unknown): ExtendedAttribute {
  const { name, value } = stored as Record<string, unknown>;
  return { name: fromText(text(name)), value: text(value) };
}

// The format leaves out empty and zero fields, so each of these reads absence as its zero value.

function text(value: unknown): string {
  value ??= '';
  return typeof value === 'string' ? value : malformed('text');
}

function count(value: unknown, limit = 0xffffffff): number {
  value ??= 0;
  const valid = typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= limit;
  return valid ? (value as number) : malformed('number');
}

function bigCount(value: unknown): bigint {
  if (value === undefined) return 0n;
  if (typeof value !== 'string' || !/^\d{16,20}$/.test(value))
    return BigInt(count(value, Number.MAX_SAFE_INTEGER));
  const number = BigInt(value);
  return number <= MAX_UINT64 ? number : malformed('number');
}

function time(value: unknown): Timestamp {
  const timestamp = text(value ?? '0001-01-01T00:00:00Z');
  return isTimestamp(timestamp) ? inUtc(timestamp) : malformed('time');
}

function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : malformed('list');
}

function id(value: unknown): Id {
  return isId(value) ? value : malformed('id');
}

function malformed(what: string): never {
  throw new Error(`it has a malformed ${what}`);
}
