import { hasCode } from '../../shared/coded-error.js';

/** Whether the fault lies in what is stored, so that trying again cannot help. */
export function isDamage(error: unknown): boolean {
  return hasCode(
    error,
    'data_damaged',
    'blob_missing',
    'object_missing',
    'object_truncated',
    'repository_missing',
    'password_wrong',
  );
}
