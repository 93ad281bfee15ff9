import pLimit from 'p-limit';
import { messageOf } from '../../shared/coded-error.js';
import { storageErrors } from '../../shared/storage/errors.js';
import { addTo, type Count, type Listing } from './listing.js';

const PARALLEL_LISTINGS = 16;

export interface Census {
  total: Count;
  /** By the name of each folder at the top: a customer's id, or an orphan. */
  prefixes: Map<string, Count>;
  /** By the prefix of each folder in those. */
  repositories: Map<string, Count>;
  /** Why, for each of those folders that could not be listed. They are in no count yet. */
  unlisted: Map<string, string>;
}

/** Counts all of storage, or one folder at its top. It fails if storage does, but not for one repository's sake. */
export async function takeCensus(listing: Listing, only?: string): Promise<Census> {
  async function listTop(): ReturnType<Listing['level']> {
    const top = await listing.level('');
    // The fleet's marker is always there. Without it this is an unmounted share, not storage that has emptied.
    if (top.objects === 0) throw storageErrors.storage_vanished(listing.location);
    return top;
  }

  const { folders, ...loose } = await listTop();
  const total = only === undefined ? loose : { bytes: 0, objects: 0 };
  const prefixes = new Map<string, Count>();
  const repositories = new Map<string, Count>();
  const unlisted = new Map<string, string>();
  let failure: unknown;
  const inTurn = pLimit(PARALLEL_LISTINGS);
  await pLimit(PARALLEL_LISTINGS).map(only === undefined ? folders : [`${only}/`], async (prefix) => {
    const { folders: inner, ...count } = await inTurn(() => listing.level(prefix));
    await inTurn.map(inner, async (repository) => {
      try {
        const found = await listing.below(repository);
        repositories.set(repository, found);
        addTo(count, found);
      } catch (error) {
        await listTop();
        unlisted.set(repository, messageOf(error));
        failure = error;
      }
    });
    prefixes.set(prefix.slice(0, -1), count);
    addTo(total, count);
  });
  await listTop();
  if (unlisted.size > 0 && repositories.size === 0) throw failure;
  return { total, prefixes, repositories, unlisted };
}
