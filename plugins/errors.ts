import { catalogue } from '../shared/coded-error.js';

export const pluginErrors = {
  ...catalogue(
    {
      plugin_missing: (name: string) => `The plugin ${JSON.stringify(name)} is not installed on this device.`,
      plugin_incompatible: (name: string, version: unknown) =>
        `The plugin ${name} is written for API version ${String(version)}, which this release does not have.`,
      plugin_invalid: (where: string, cause: string) => `${where} is not a usable plugin: ${cause}.`,
      content_invalid: (cause: string) => `What the plugin's archive step returned is not valid: ${cause}.`,
      plugin_cannot_resume: (name: string) => `The plugin ${name} has a pause step but no resume step.`,
      plugin_cannot_restore: (name: string) =>
        `The plugin ${name} cannot restore into a live service. Restore to files instead.`,
      policy_forbids: (refusal: string) => refusal,
      program_missing: (program: string, install: string = 'it') =>
        `The program ${program} was not found on this device. Install ${install}, or give its full path.`,
      secret_in_arguments: (program: string) =>
        `The plugin put a secret on the command line of ${program}, where every user could read it.`,
      secret_file_unusable: (path: string, cause: string) =>
        `The token file ${path} cannot be used: ${cause}.`,
      snapshot_file_missing: (path: string) => `${path} is not a file or a stream of this snapshot.`,
      live_restore_incomplete: () =>
        'This snapshot is incomplete, so it is not put into a live service. Restore it to files instead.',
      extract_failed: (errors: string[]) => `The snapshot could not be read whole: ${errors.join('; ')}`,
      source_config_invalid: (source: string, cause: string) =>
        `The settings of source ${source} are not valid: ${cause}.`,
    },
    { permanent: true },
  ),
  ...catalogue(
    {
      step_failed: (step: string, cause: string) => `The ${step} step failed: ${cause}`,
      program_failed: (program: string, ending: string, words: string) =>
        `${program} ${ending}${words ? `: ${words}` : '.'}`,
      step_timed_out: (step: string, seconds: number) => `The ${step} step took more than its ${seconds} s.`,
      source_still_paused: (source: string, cause: string) =>
        `Source ${source} is still paused, and resuming it will be tried again. ${cause}`,
    },
    { permanent: false },
  ),
};
