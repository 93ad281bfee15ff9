import { storageErrors } from './errors.js';

/** Marks a file that is still being written. No key may contain it. */
export const UNFINISHED = '-tmp-';

/** At the root of a coordinator's storage, beside the customers' folders. */
export const FLEET_MARKER = 'bkp-fleet.json';

/** Returns `key` if every back end can hold it and it cannot lead outside the storage. */
export function checkedKey(key: string): string {
  const escapes = key.split('/').some((part) => part === '' || part === '.' || part === '..');
  if (escapes || key.includes('\0') || key.includes(UNFINISHED)) throw storageErrors.object_key_invalid(key);
  return key;
}
