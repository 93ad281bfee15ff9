import type { Collection, Filter, WithId } from 'mongodb';

export interface PageRequest {
  /** The `next` of the page before. */
  cursor?: string | undefined;
  limit: number;
}

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

/** One page in the order of ids. Its cost does not depend on how far into the list it is. */
export async function findPage<Item extends { _id: string }>(
  collection: Collection<Item>,
  filter: Filter<Item>,
  { cursor, limit }: PageRequest,
  order: 'oldest first' | 'newest first' = 'oldest first',
): Promise<Page<WithId<Item>>> {
  const [beyond, direction] = order === 'oldest first' ? ['$gt', 1 as const] : ['$lt', -1 as const];
  const found = await collection
    .find(cursor === undefined ? filter : { ...filter, _id: { [beyond]: cursor } })
    .sort({ _id: direction })
    .limit(limit + 1)
    .toArray();
  return pageFrom(found, limit);
}

/** `found` has one more than `limit` if another page follows. */
export function pageFrom<Item extends { _id: unknown }>(found: Item[], limit: number): Page<Item> {
  const items = found.slice(0, limit);
  return { items, next: found.length > limit ? String(items.at(-1)?._id) : null };
}

export function mapPage<From, To>(page: Page<From>, convert: (item: From) => To): Page<To> {
  return { items: page.items.map(convert), next: page.next };
}
