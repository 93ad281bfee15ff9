import type { IncomingHttpHeaders } from 'node:http';
import { errors } from '../errors.js';
import { isLoopbackUrl } from '../settings.js';

export const CONSOLE_HEADER = 'x-bkp-console';

/**
 * For a request that a cookie vouches for, or that asks for one. A browser attaches cookies whichever page asks,
 * and SameSite counts other ports and sibling domains as the same site.
 */
export function requireOwnPage(
  { method, headers }: { method: string; headers: IncomingHttpHeaders },
  publicUrl: string,
): void {
  // "none" is the person's own doing, such as a bookmark.
  const site = headers['sec-fetch-site'] ?? 'none';
  if (site !== 'same-origin' && site !== 'none') throw errors.cross_site_request();
  // Another site cannot add a header without asking first, and is never told yes. A download link has none.
  if (method !== 'GET' && method !== 'HEAD' && headers[CONSOLE_HEADER] !== '1')
    throw errors.cross_site_request();
  if (headers.origin !== undefined && !isOurs(headers.origin, headers.host, publicUrl)) {
    throw errors.origin_unknown();
  }
}

/** The Host header counts on loopback only: any other name may be a stranger's that resolves to us. */
function isOurs(origin: string, host: string | undefined, publicUrl: string): boolean {
  const url = URL.parse(origin);
  if (!url) return false;
  if (isLoopbackUrl(url)) return origin === publicUrl || url.host === host;
  return origin === publicUrl && url.protocol === 'https:';
}
