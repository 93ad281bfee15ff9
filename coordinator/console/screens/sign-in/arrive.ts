/** Leaves for a path by loading the page anew, so that nothing which the last person saw is kept. */
export function arriveAt(path: string | null): void {
  const url = URL.parse(path ?? '/', location.origin);
  // The path comes from the address, which anyone can write. A blob: address shares our origin, but is no screen.
  location.replace(url?.href.startsWith(`${location.origin}/`) ? url.href : '/');
}

/** Where to go once the provider has sent the browser back. */
export const NEXT_KEY = 'after single sign-on';
