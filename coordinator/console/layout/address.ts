import { useSearchParams } from 'react-router';
import { useMe } from '../api/me.js';

/** A value that is kept in the address, such as a filter, so that it can be linked to and gone back to. */
export function useSearchParam(name: string): [string | undefined, (value?: string | null) => void] {
  const [params, setParams] = useSearchParams();
  const set = (value?: string | null): void => {
    // From the address itself, so that two changes in one event both count.
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true, preventScrollReset: true });
  };
  return [params.get(name) || undefined, set];
}

/** The customer that the console is narrowed to, if any, as the API's `tenant` takes it. */
export function useTenant(): string | undefined {
  const [chosen] = useSearchParam('customer');
  return useMe().tenant ?? chosen;
}

/** Gives a path with the customer filter carried over, unless it has its own. */
export function useFilteredPath(): (path: string) => string {
  const [customer] = useSearchParam('customer');
  return (path) => {
    const url = new URL(path, location.href);
    if (customer && !url.searchParams.has('customer')) url.searchParams.set('customer', customer);
    return url.pathname + url.search + url.hash;
  };
}
