import { useQuery } from '@tanstack/react-query';
import { api } from './client.js';
import { PACE } from './pace.js';
import type { Me, Permission } from './types.js';

export const meQuery = api.queryOptions('get', '/api/me', undefined, {
  refetchInterval: PACE.slow,
  staleTime: PACE.slow,
});

/** Who is signed in. For use inside the layout, which shows no screen before it knows. */
export function useMe(): Me {
  return useQuery(meQuery).data as Me;
}

export function useMay(permission: Permission): boolean {
  return useMe().permissions.includes(permission);
}
