import { catalogue } from '../coded-error.js';

export const storageErrors = {
  ...catalogue(
    {
      object_missing: (key: string) => `${key} is not in storage.`,
      object_truncated: (key: string) => `${key} is shorter in storage than it should be.`,
      object_exists: (key: string) => `${key} is already in storage, and objects are never replaced.`,
      object_key_invalid: (key: string) => `${JSON.stringify(key)} is not a valid storage key.`,
      storage_full: (location: string) =>
        `The storage at ${location} is full. Earlier snapshots are whole; free some space and run again.`,
      storage_denied: (location: string, cause: string) =>
        `The storage at ${location} refused access: ${cause}. Check its permissions.`,
    },
    { permanent: true },
  ),
  ...catalogue(
    {
      storage_unavailable: (location: string, cause: string) =>
        `The storage at ${location} is not available: ${cause}.`,
    },
    { permanent: false },
  ),
};
