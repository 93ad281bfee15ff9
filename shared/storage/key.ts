import { storageErrors } from './errors.js';

/** Marks a file that is still being written. No key may contain it. */
export const UNFINISHED = '-tmp-';

/** At the root of a coordinator's storage, beside the customers' folders. */
export const FLEET_MARKER = 'bkp-fleet.json';

/** Whether every back end can hold `key`, and it cannot lead outside the storage. */
export function isValidKey(key: string): boolean {
  const escapes = key.split('/').some((part) => part === '' || part === '.' || part === '..');
  return !escapes && !key.includes('\0') && !key.includes(UNFINISHED);
}

export function checkedKey(key: string): string {
  if (!isValidKey(key)) throw storageErrors.object_key_invalid(key);
  return key;
}
