import { setImmediate } from 'node:timers/promises';
import { SECOND } from '../../shared/clock.js';
import { fromBytes, namesIn, toBytes, type BytePath } from '../../shared/filesystem/byte-path.js';
import { MIB } from '../../shared/sizes.js';
import type { Page, PageRequest } from '../database/paging.js';

/** A page of what lies below `path`. Its cursor is the last entry that was looked at, so it needs no state. */
export interface PageBelow extends PageRequest {
  path: BytePath;
}

// A few bytes of trees can describe more entries, or longer ones, than any page could hold or pass over.
const PAGE_TIME = 5 * SECOND;
const PAGE_CHARACTERS = 4 * MIB;
/** How long one request keeps its thread before the others get a turn. */
const TURN = 20;

export function resumeAfter({ cursor = '' }: PageRequest): BytePath[] {
  return namesIn(fromBytes(Buffer.from(cursor, 'base64url')));
}

/** The entries for which `itemOf` gives something. A page can be short, or empty, and still have a `next`. */
export async function fillPage<Entry extends { path: BytePath }, Item>(
  entries: AsyncIterable<Entry>,
  { path, limit }: PageBelow,
  itemOf: (entry: Entry) => Item | undefined,
): Promise<Page<Item>> {
  const items: Item[] = [];
  const started = performance.now();
  let turnStarted = started;
  let characters = 0;
  let last: BytePath | undefined;
  for await (const entry of entries) {
    const item = itemOf(entry);
    const now = performance.now();
    const isFull = item !== undefined && (items.length >= limit || characters > PAGE_CHARACTERS);
    if (last !== undefined && (isFull || now - started > PAGE_TIME)) {
      return { items, next: toBytes(last).subarray(path.length).toString('base64url') };
    }
    if (item !== undefined) {
      items.push(item);
      characters += JSON.stringify(item).length;
    }
    last = entry.path;
    if (now - turnStarted > TURN) {
      await setImmediate();
      turnStarted = performance.now();
    }
  }
  return { items, next: null };
}
