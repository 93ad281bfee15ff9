import { resolve } from 'node:path';
import envPaths from 'env-paths';

/** Where memos, and copies of remote indexes and trees, are kept. It can be deleted at any time. */
export function cacheDir(): string {
  return resolve(process.env.BKP_CACHE_DIR || envPaths('bkp', { suffix: '' }).cache);
}
