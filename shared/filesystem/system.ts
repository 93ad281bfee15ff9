/**
 * The file system calls that Node lacks, and the only door to code that is Linux-only.
 * Entries are reached by name from an open directory, never by path, so depth has no limit and
 * swapping a folder for a symlink cannot redirect us.
 */
export * from './linux/accounts.js';
export * from './linux/boot.js';
export * from './linux/direct-write.js';
export * from './linux/disk.js';
export * from './linux/entries.js';
export * from './linux/file-lock.js';
export * from './linux/metadata.js';
export * from './linux/pipe.js';
export * from './linux/stat.js';

/** Only an agent's jobs need these, so no other command or thread loads them. */
export const loadPriorities = (): Promise<typeof import('./linux/priority.js')> =>
  import('./linux/priority.js');
