/** In the data folder: the settings, the results, and the note of our pause. */
export const STATE_FILE = 'backup.json';
/** In the data folder, while a backup or restore runs. */
export const LOCK_FILE = '.backup.lock';
/** In the data folder, while `backup.json` is changed. */
export const STATE_LOCK_FILE = '.backup-state.lock';
export const STAGING_PREFIX = '.bkp-restore-';
export const PREVIOUS_SUFFIX = '.before-restore';

const STAMPED = /^(.+)-(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)\.tar\.gz$/;

export function manifestName(prefix: string): string {
  return `.${prefix}-backup.json`;
}

export function archiveName(prefix: string, time: Date): string {
  return `${prefix}-${time.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}.tar.gz`;
}

/** The time in a name, if the whole name is that of an archive with this prefix. */
export function timeInName(prefix: string, name: string): Date | undefined {
  if (!STAMPED.test(name)) return undefined;
  const time = new Date(name.replace(STAMPED, '$2-$3-$4T$5:$6:$7Z'));
  return !Number.isNaN(time.getTime()) && archiveName(prefix, time) === name ? time : undefined;
}

/** The prefix `app` does not own the parts of `app-staging`, which may be running now. */
export function isLeftoverPart(prefix: string, name: string): boolean {
  if (!name.startsWith(`${prefix}-`) || !name.endsWith('.part')) return false;
  return (/^(.+)-\d{8}-\d{6}\./.exec(name)?.[1] ?? prefix) === prefix;
}

/** What a restore keeps at the top of a data folder that it cannot rename. */
export function isLeftByRestore(name: string): boolean {
  return name.startsWith(STAGING_PREFIX) || name.replace(/-\d+$/, '') === PREVIOUS_SUFFIX;
}
