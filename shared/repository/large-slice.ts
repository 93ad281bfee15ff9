import { randomBytes } from 'node:crypto';
import { MIB } from '../sizes.js';
import { isId, type Id } from './layout.js';

// `JSON.parse` cannot be interrupted, and makes an object of sixty bytes out of three. When it outgrows the heap
// it ends the process, whichever thread it is on. So it is never given more than an honest node can need.

/** A slice that is longer than this ends in a huge node: a file of many blobs, or one with large attributes. */
export const LARGE_SLICE_BYTES = MIB;
/** Both without the list of blobs. */
const MAX_BYTES = 128 * MIB;
const MAX_VALUES = 500_000;

const CONTENT = Buffer.from('"content":["');
const ID_CHARACTERS = 64;
const [QUOTE, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT] = Buffer.from('",[]{');

export type StoredNode = Record<string, unknown>;

/** Reads the last list of blobs straight from the bytes, and has `parse` read the rest. */
export function parseLargeSlice(bytes: Buffer, parse: (bytes: Buffer) => StoredNode[]): StoredNode[] {
  const list = lastListIn(bytes);
  if (!list) return parse(bounded(bytes));

  const mark = randomBytes(16).toString('hex');
  const rest = [bytes.subarray(0, list.start), Buffer.from(`"${mark}"`), bytes.subarray(list.end)];
  const nodes = parse(bounded(Buffer.concat(rest)));
  const owner = nodes.find(({ content }) => Array.isArray(content) && content[0] === mark);
  if (owner) owner.content = list.ids;
  return nodes;
}

/** Undefined unless it holds nothing but ids. */
function lastListIn(bytes: Buffer): { ids: Id[]; start: number; end: number } | undefined {
  const found = bytes.lastIndexOf(CONTENT);
  if (found < 0) return undefined;
  const start = found + CONTENT.length - 1;
  const ids: Id[] = [];
  for (let at = start; ; at += ID_CHARACTERS + 3) {
    const end = at + ID_CHARACTERS + 2;
    const id = bytes.toString('latin1', at + 1, end - 1);
    if (bytes[at] !== QUOTE || bytes[end - 1] !== QUOTE || !isId(id)) return undefined;
    ids.push(id);
    if (bytes[end] === CLOSE_LIST) return { ids, start, end };
    if (bytes[end] !== COMMA) return undefined;
  }
}

function bounded(bytes: Buffer): Buffer {
  if (bytes.length > MAX_BYTES) throw new Error('it has an entry of impossible size');
  let values = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if ((byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) && ++values > MAX_VALUES)
      throw new Error('it has an entry of impossible size');
  }
  return bytes;
}
