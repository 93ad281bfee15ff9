import { catalogue } from '../shared/coded-error.js';

export const pluginErrors = {
  ...catalogue(
    {
      plugin_missing: (name: string) => `The plugin ${JSON.stringify(name)} is not installed on this device.`,
      plugin_incompatible: (name: string, version: unknown) =>
        `The plugin ${name} is written for API version ${String(version)}, which this release does not have.`,
      plugin_cannot_resume: (name: string) => `The plugin ${name} has a pause step but no resume step.`,
      source_config_invalid: (source: string, cause: string) =>
        `The settings of source ${source} are not valid: ${cause}.`,
    },
    { permanent: true },
  ),
  ...catalogue(
    {
      step_failed: (step: string, cause: string) => `The ${step} step failed: ${cause}`,
      step_timed_out: (step: string, seconds: number) => `The ${step} step took more than its ${seconds} s.`,
      source_still_paused: (source: string, cause: string) =>
        `Source ${source} is still paused, and resuming it will be tried again. ${cause}`,
    },
    { permanent: false },
  ),
};
