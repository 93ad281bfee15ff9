import { catalogue } from './coded-error.js';

const NAMED_IN_FULL = 10;

function firstFew(items: string[]): string {
  const rest = items.length - NAMED_IN_FULL;
  return items.slice(0, NAMED_IN_FULL).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** The repository engine's errors. */
export const errors = {
  ...catalogue(
    {
      repository_missing: (location: string) =>
        `There is no repository at ${location}. Check that its disk is mounted, or create one with "bkp init".`,
      repository_exists: (location: string) => `There is already a repository at ${location}.`,
      repository_version: (version: string) =>
        `This repository has format version ${version}; this bkp reads versions 1 and 2. Upgrade bkp.`,
      repository_managed: (location: string) =>
        `The repository at ${location} is managed by a coordinator, so it can only be read here. Run backups through the coordinator.`,
      lock_unreadable: (key: string) =>
        `A lock file is damaged, so a prune may be running. If none is, delete ${key} from the repository.`,
      password_wrong: () => 'The password does not open this repository.',
      password_empty: () => 'The password is empty. A repository needs one.',
      data_damaged: (what: string, cause: string) => `${what} is damaged: ${cause}.`,
      blob_missing: (id: string) => `Its data (blob ${id.slice(0, 8)}) is missing from the repository.`,
      snapshot_missing: (reference: string) =>
        `No snapshot matches ${JSON.stringify(reference)}. "bkp snapshots" lists them.`,
      snapshot_ambiguous: (prefix: string) => `Several snapshots start with ${prefix}. Give more of the id.`,
      latest_unknown: (cause: string) =>
        `Cannot tell which snapshot is the latest. ${cause} Name one by its id.`,
      snapshot_too_large: (limit: string) => `The snapshot is past a limit: ${limit}.`,
      path_missing: (path: string) => `${path} is not in this snapshot. "bkp ls" lists what is.`,
      entry_unreadable: (path: string, cause: string) =>
        `${path} cannot be read from this snapshot. ${cause}`,
      path_not_dumpable: (path: string, type: string) =>
        `${path} is a ${type}, which has no content to dump.`,
      pattern_invalid: (pattern: string, cause: string) =>
        `The pattern ${JSON.stringify(pattern)} is not valid: ${cause}.`,
      source_none: () => 'There is nothing to back up: no path was given, or every path is excluded.',
      source_missing: (path: string) => `${path} does not exist, so nothing was backed up.`,
      source_unreadable: (path: string, cause: string) =>
        `${path} cannot be read (${cause}), so nothing was backed up.`,
      source_empty: (path: string) =>
        `${path} had files at the last backup and has none now, so nothing was backed up. Check that it is mounted. If it is meant to be empty, use --allow-empty, or allow_empty in the source.`,
      stream_empty: (name: string) => `The stream ${name} was empty, so nothing was backed up.`,
      stream_name_invalid: (name: string) =>
        `${JSON.stringify(name)} cannot name a stream. Use a file name, with no slash, that nothing else in the backup has.`,
      streamed_entry_invalid: (path: string, cause: string) => `The entry ${path} cannot be saved: ${cause}.`,
      sources_overlap: (path: string) =>
        `${path} is given as a stream of entries, so no other source may hold it or lie inside it.`,
      prune_stopped: (cause: string) =>
        `Nothing was deleted, because the repository is not as it should be. ${cause}`,
      forget_nothing_asked: () =>
        'Name the snapshots to forget, or give a rule such as --keep-daily that keeps at least one.',
      forget_ambiguous: () => 'Give either snapshots to forget or --keep rules, not both.',
      forget_newest: (id: string) =>
        `Snapshot ${id} is the newest complete one of its source, so it stays. Make another backup first, or use --even-newest.`,
      nothing_included: (patterns: string[]) =>
        `Nothing in the snapshot matches ${firstFew(patterns)}. "bkp ls" lists what it holds.`,
      target_unusable: (target: string, cause: string) => `Cannot restore into ${target}: ${cause}.`,
      target_full: (target: string) =>
        `The disk under ${target} is full. Free some space and restore again; it goes on where it stopped.`,
      target_differs: () => 'Something different is already there. Restore with overwrite to replace it.',
      setting_invalid: (name: string, expected: string) => `${name} must be ${expected}.`,
    },
    { permanent: true },
  ),
  ...catalogue(
    {
      repository_locked: (holder: string) =>
        `The repository is locked by ${holder}. Try again when that ends.`,
      lock_lapsed: () =>
        'Our lock on the repository was removed during the run, so it stopped before its last step. Run again; what was uploaded is reused.',
      snapshot_data_missing: (paths: string[]) =>
        `The snapshot was refused, because storage lacks the data of ${paths.join(', ')}.`,
      memory_fault: () =>
        'Data changed in memory while it was being encoded, so the backup stopped. Test this machine’s memory.',
    },
    { permanent: false },
  ),
};
