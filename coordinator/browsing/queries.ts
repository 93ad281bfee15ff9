import { changeOf, diffTrees } from '../../shared/browse/diff.js';
import {
  differenceJson,
  entryJson,
  pathJson,
  type DifferenceJson,
  type EntryJson,
  type PathJson,
} from '../../shared/browse/json.js';
import { findEntry, walkTree, type WalkedEntry } from '../../shared/browse/walk.js';
import { hasCode } from '../../shared/coded-error.js';
import { errors } from '../../shared/errors.js';
import { displayPath, toText, type BytePath } from '../../shared/filesystem/byte-path.js';
import { hasWildcards } from '../../shared/filesystem/name-pattern.js';
import { Patterns } from '../../shared/filesystem/patterns.js';
import type { BlobReader } from '../../shared/repository/blob-reader.js';
import type { Id } from '../../shared/repository/layout.js';
import type { Page } from '../database/paging.js';
import { fillPage, resumeAfter, type PageBelow } from './pages.js';

const UNREADABLE_NAMED = 100;

export type Listing = PageBelow & { tree: Id };
export type Search = Listing & { q: string };
export type Comparison = Listing & { base: Id; metadata: boolean };
export type Matches = Page<EntryJson> & { unreadable: PathJson[] };

/** A folder's entries. Anything else is listed as itself, as `ls` does. */
export async function list(reader: BlobReader, query: Listing): Promise<Page<EntryJson>> {
  const { node, tree } = await findEntry(reader, query.tree, query.path);
  if (tree === undefined) return { items: [entryJson(query.path, node!)], next: null };
  const entries = walkTree(reader, tree, {
    from: query.path,
    resumeAfter: resumeAfter(query),
    enter: () => false,
  });
  return fillPage(entries, query, (entry) => entryJson(entry.path, entry.node));
}

export async function search(reader: BlobReader, query: Search): Promise<Matches> {
  const { matches, enter } = searchFor(query.q);
  const { tree } = await findEntry(reader, query.tree, query.path);
  const unreadable: PathJson[] = [];
  if (tree === undefined) return { items: [], next: null, unreadable };
  const entries = walkTree(reader, tree, {
    from: query.path,
    resumeAfter: resumeAfter(query),
    enter,
    readAhead: true,
    onDamage: (path) => unreadable.length < UNREADABLE_NAMED && unreadable.push(pathJson(path)),
  });
  const page = await fillPage(entries, query, (entry) =>
    matches(entry) ? entryJson(entry.path, entry.node) : undefined,
  );
  return { ...page, unreadable };
}

export async function compare(reader: BlobReader, query: Comparison): Promise<Page<DifferenceJson>> {
  const { path, metadata } = query;
  const before = await entryIfAny(reader, query.base, path);
  const after = await entryIfAny(reader, query.tree, path);
  if (!before && !after) throw errors.path_missing(displayPath(path));

  const itemOf = (pair: Parameters<typeof changeOf>[0]): DifferenceJson | undefined => {
    const change = changeOf(pair);
    return change && (change !== 'metadata' || metadata) ? differenceJson({ ...pair, change }) : undefined;
  };
  if (before?.tree === undefined && after?.tree === undefined) {
    const item = itemOf({ path, before: before?.node, after: after?.node });
    return { items: item ? [item] : [], next: null };
  }
  const pairs = diffTrees(reader, before?.tree, after?.tree, { from: path, resumeAfter: resumeAfter(query) });
  return fillPage(pairs, query, itemOf);
}

export function entryIfAny(
  reader: BlobReader,
  tree: Id,
  path: BytePath,
): Promise<Awaited<ReturnType<typeof findEntry>> | undefined> {
  return findEntry(reader, tree, path).catch((error: unknown) => {
    if (hasCode(error, 'path_missing')) return undefined;
    throw error;
  });
}

/** Plain text finds the names that contain it, in any case. Anything else is a pattern, as for `bkp find`. */
function searchFor(q: string): Record<'matches' | 'enter', (entry: WalkedEntry) => boolean> {
  if (hasWildcards(q) || q.includes('/')) {
    const wanted = new Patterns([q], { exact: true, literalToo: true });
    return { matches: ({ path }) => wanted.matches(path), enter: ({ path }) => wanted.mayMatchBelow(path) };
  }
  const folded = (text: string): string => text.normalize().toLowerCase();
  const text = folded(q);
  return { matches: ({ node }) => folded(toText(node.name)).includes(text), enter: () => true };
}
