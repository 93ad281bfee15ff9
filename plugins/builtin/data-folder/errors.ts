import { catalogue } from '../../sdk/index.js';

export const errors = catalogue(
  {
    config_invalid: (cause: string) => `The data-folder configuration is not valid: ${cause}.`,
    settings_invalid: (cause: string) => `The settings are not valid: ${cause}.`,
    command_invalid: (cause: string) => `The request is not valid: ${cause}.`,
    unauthorized: () => 'Only an admin may see or change backups. Send the admin token.',
    forbidden: () => 'Only an admin may see or change backups.',
    method_not_allowed: (method: string) => `This route does not take ${method}.`,
    data_not_given: () => 'No data folder was given. Set "data" in the configuration, or DATA.',
    data_unusable: (data: string, cause: string) => `The data folder ${data} cannot be used: ${cause}.`,
    data_empty: (data: string) =>
      `The data folder ${data} has no files. Is its disk mounted? If it is meant to be empty, set "allow_empty".`,
    backup_off: () =>
      'Backups are off. Name a folder for them in BACKUP, or as "target" in the configuration.',
    backup_running: () => 'A backup or restore of this data folder is under way.',
    interrupted: () => 'The run was interrupted before it ended.',
    target_missing: (target: string) =>
      `The backup folder ${target} does not exist. Mount or create it: it is never created for you.`,
    target_unusable: (target: string, cause: string) =>
      `The backup folder ${target} cannot be written to: ${cause}.`,
    target_full: (target: string) =>
      `The backup folder ${target} is full. Free some space, or keep fewer archives.`,
    token_unreadable: (path: string, cause: string) => `The token file ${path} cannot be used: ${cause}.`,
    no_answer: (address: string, cause: string) => `${address} cannot be reached: ${cause}.`,
    answer_late: (address: string) => `${address} did not answer in time.`,
    answer_too_large: (address: string, limit: number) => `${address} answered with more than ${limit} MiB.`,
    request_refused: (address: string, status: number) =>
      `${address} refused the request with status ${status}.${[401, 403].includes(status) ? ' Check the token.' : ''}`,
    queue_not_configured: () =>
      'A queue is still paused by an earlier run, but "queue" is no longer configured.',
    worker_state_invalid: (cause: string) => `The worker’s state is not understood: ${cause}.`,
    worker_never_idle: (seconds: number) => `The worker was not paused and idle after ${seconds} s.`,
    memory_unavailable: (path: string, cause: string) => `${path} could not be taken from memory. ${cause}`,
    file_unreadable: (path: string, cause: string) => `${path} cannot be archived: ${cause}.`,
    packer_died: (how: string) => `The process that writes the archive ended with ${how}.`,
    archive_missing: (name: string) => `There is no archive ${name}.`,
    cannot_listen: (cause: string) =>
      `The Backups page cannot be served: ${cause}. Check BKP_HTTP_PORT and BKP_HTTP_HOST.`,
    archive_exists: (path: string) => `${path} exists already, and an archive is never replaced.`,
    archive_unverified: (path: string, cause: string) =>
      `${path} does not read back as it was written: ${cause}. Check the disk.`,
    archive_unusable: (path: string, cause: string) => `${path} cannot be restored: ${cause}.`,
    restore_impossible: (cause: string) => `Nothing was restored: ${cause}.`,
    restore_test_failed: (cause: string) => `The restore test failed: ${cause}`,
    admin_token_missing: () =>
      'The Backups page needs a token of its own. Set BKP_ADMIN_TOKEN, for instance to the output of "openssl rand -hex 24".',
  },
  { permanent: true },
);
