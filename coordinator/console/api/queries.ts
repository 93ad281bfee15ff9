import { MutationCache, QueryCache, QueryClient, type QueryMeta } from '@tanstack/react-query';
import { SECOND } from '../../../shared/clock.js';
import { hasStatus } from './client.js';
import { meQuery } from './me.js';
import { PACE } from './pace.js';

/** The layout leaves for the sign-in screen once the coordinator no longer knows who is asking. */
function noticeSignOut(error: unknown): void {
  if (hasStatus(error, 401)) void queries.invalidateQueries(meQuery, { cancelRefetch: false });
}

/** A query with `meta: { settled: true }` is not asked again unbidden: reading it is audited, or costly. */
function mayChange({ meta }: { meta?: QueryMeta | undefined }): boolean {
  return !meta?.settled;
}

/** Asks again for all that is on screen. */
export function refreshAll(): void {
  void queries.invalidateQueries({ predicate: mayChange });
}

export const queries: QueryClient = new QueryClient({
  defaultOptions: {
    // The next refresh is the retry. The browser's idea of being offline says nothing about a local coordinator.
    queries: {
      refetchInterval: PACE.usual,
      staleTime: SECOND,
      refetchOnWindowFocus: mayChange,
      retry: false,
      networkMode: 'always',
    },
    mutations: { networkMode: 'always' },
  },
  queryCache: new QueryCache({
    onError: (error, { queryKey }) => queryKey[1] !== meQuery.queryKey[1] && noticeSignOut(error),
  }),
  mutationCache: new MutationCache({
    onError: noticeSignOut,
    // After the change's own handlers, so that a screen which it closed is not asked for again.
    onSettled: () => void setTimeout(refreshAll),
  }),
});
