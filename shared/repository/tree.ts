import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import type { BytePath } from '../filesystem/byte-path.js';
import { KIB } from '../sizes.js';
import { LARGE_SLICE_BYTES, parseLargeSlice, type StoredNode } from './large-slice.js';
import type { TreeNode } from './node.js';
import { decodeNode, isPlaceholder } from './node-json.js';

// A tree is `{"nodes":[…]}`, in name order. One can be hundreds of megabytes, so it stays as bytes,
// and is written and parsed in slices: runs of whole nodes with commas between them.

const OPENING = Buffer.from('{"nodes":[');
const CLOSING = Buffer.from(']}\n');
const EMPTY_IN_EARLY_RESTIC = Buffer.from('{"nodes":null}\n');
const COMMA = Buffer.from(',');

export const SLICE_BYTES = 256 * KIB;

const SEAM = '},{"name":"';
const NAME_AT = '{"name":"'.length;
const AFTER_NAME = Buffer.from('","type":');
const [QUOTE, BACKSLASH] = Buffer.from('"\\');
const NODE_START_BYTES = 8 * KIB;
const LONG_INTEGER = /("(?:inode|device_id|device)":\s*)(\d{16,})/g;

export interface TreeSlice {
  bytes: Uint8Array;
  /** Empty for a tree's first slice. */
  firstName: BytePath;
}

/** The result has memory of its own, so it can be handed to another thread. */
export function joinTree(slices: Uint8Array[]): Buffer {
  const nodes = slices.filter((slice) => slice.length > 0).flatMap((slice) => [COMMA, slice]);
  const parts = [OPENING, ...nodes.slice(1), CLOSING];
  const tree = Buffer.allocUnsafeSlow(parts.reduce((length, part) => length + part.length, 0));
  let filled = 0;
  for (const part of parts) {
    tree.set(part, filled);
    filled += part.length;
  }
  return tree;
}

export function sliceTree(tree: Buffer): TreeSlice[] {
  if (tree.equals(EMPTY_IN_EARLY_RESTIC)) return [];
  const end = tree.lastIndexOf(']}');
  if (!OPENING.equals(tree.subarray(0, OPENING.length)) || end < 0 || tree.length - end > CLOSING.length) {
    throw damaged('it is not a list of nodes');
  }
  const slices: TreeSlice[] = [];
  let start = OPENING.length;
  let firstName = '' as BytePath;
  for (let seam = tree.indexOf(SEAM, start + SLICE_BYTES); seam >= 0;) {
    const name = nameAt(tree, seam + 2);
    if (name !== undefined) {
      slices.push({ bytes: tree.subarray(start, seam + 1), firstName });
      start = seam + 2;
      firstName = name;
    }
    seam = tree.indexOf(SEAM, name === undefined ? seam + 1 : start + SLICE_BYTES);
  }
  slices.push({ bytes: tree.subarray(start, end), firstName });
  return slices;
}

/** The slices that could hold any of `names`, which are in order. */
export function slicesCovering(slices: TreeSlice[], names: BytePath[]): TreeSlice[] {
  const first = slices.findLastIndex((slice) => slice.firstName <= names[0]!);
  const last = slices.findLastIndex((slice) => slice.firstName <= names.at(-1)!);
  return slices.slice(Math.max(first, 0), last + 1);
}

export function* nodesIn(slices: TreeSlice[]): Generator<TreeNode, undefined> {
  let previous = '';
  for (const slice of slices) {
    for (const node of parseSlice(slice.bytes)) {
      if (node.name <= previous) throw damaged('its names are repeated or out of order');
      previous = node.name;
      yield node;
    }
  }
}

/** The nodes from `name` on, without parsing the slices before it. */
export function* nodesFrom(slices: TreeSlice[], name = ''): Generator<TreeNode, undefined> {
  const first = slices.findLastIndex((slice) => slice.firstName <= name);
  for (const node of nodesIn(slices.slice(Math.max(first, 0)))) if (node.name >= name) yield node;
}

/** Finds nodes by name, for names that are asked in rising order. */
export function nodeFinder(slices: TreeSlice[]): (name: BytePath) => TreeNode | undefined {
  const nodes = nodesIn(slices);
  let current = nodes.next().value;
  return (name) => {
    while (current && current.name < name) current = nodes.next().value;
    return current?.name === name ? current : undefined;
  };
}

/** Extended attributes have seams too, but no `type`. A quote inside a string is always escaped. */
function nameAt(tree: Buffer, offset: number): BytePath | undefined {
  const limit = Math.min(offset + NODE_START_BYTES, tree.length);
  let end = offset + NAME_AT;
  while (end < limit && tree[end] !== QUOTE) end += tree[end] === BACKSLASH ? 2 : 1;
  for (let at = 0; at < AFTER_NAME.length; at++) if (tree[end + at] !== AFTER_NAME[at]) return undefined;
  return parseSlice(Buffer.from(`${tree.toString('utf8', offset, end)}","type":"fifo"}`))[0]?.name;
}

function parseJson(bytes: Buffer): StoredNode[] {
  return JSON.parse(`[${bytes.toString().replace(LONG_INTEGER, '$1"$2"')}]`) as StoredNode[];
}

function parseSlice({ buffer, byteOffset, length }: Uint8Array): TreeNode[] {
  try {
    const bytes = Buffer.from(buffer, byteOffset, length);
    const stored = length > LARGE_SLICE_BYTES ? parseLargeSlice(bytes, parseJson) : parseJson(bytes);
    return stored.filter((node) => !isPlaceholder(node)).map(decodeNode);
  } catch (error) {
    throw damaged(error instanceof SyntaxError ? 'it is not valid JSON' : messageOf(error));
  }
}

function damaged(cause: string): Error {
  return errors.data_damaged('The folder’s listing', cause);
}
