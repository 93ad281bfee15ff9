import { catalogue } from '../shared/coded-error.js';

export const agentErrors = {
  ...catalogue(
    {
      not_enrolled: (folder: string) =>
        `This device is not enrolled: ${folder} holds no identity. Run "bkp enroll TOKEN", or set BKP_AGENT_DIR.`,
      already_enrolled: (device: string) =>
        `This device is already enrolled, as ${device}. Add --force to enrol it again.`,
      agent_running: (folder: string) => `An agent is already running on ${folder}. Stop it first.`,
      agent_folder_unusable: (folder: string, cause: string) =>
        `The agent cannot keep its state in ${folder}: ${cause}. Set BKP_AGENT_DIR to a folder of its own.`,
      agent_refused: (cause: string) =>
        `The coordinator no longer accepts this agent: ${cause} Enrol it again with "bkp enroll --force TOKEN".`,
      enrollment_token_missing: () => 'Give the enrolment token as an argument, or on standard input.',
      coordinator_untrusted: (address: string) =>
        `The server at ${address} is not the coordinator that made this token, so nothing was sent to it.`,
      policy_folder_empty: () => 'A folder for the policy was given as empty text.',
      policy_flags_invalid: (cause: string) => `These flags do not make a valid policy: ${cause}.`,
      read_forbidden: (path: string) =>
        `This device's policy does not allow reading ${path}. Its owner can add it to read_paths in policy.json.`,
      restore_forbidden: (path: string) =>
        `This device's policy does not allow restoring into ${path}. ` +
        'Leave the target out, or have its owner add the folder to restore_paths in policy.json.',
      agent_folder_forbidden: (path: string) =>
        `${path} is part of the agent's own state, which no job may touch.`,
      path_unresolvable: (path: string, cause: string) => `Cannot tell where ${path} leads: ${cause}.`,
      message_invalid: (field: string) => `A message from the coordinator lacks its ${field}.`,
      job_invalid: (cause: string) => `This agent cannot run the job: ${cause}.`,
      snapshot_incomplete: (files: string[]) =>
        `The snapshot was saved without what could not be read: ${files.join('; ')}`,
      restore_incomplete: (files: string[]) => `Not everything could be restored: ${files.join('; ')}`,
      repository_read_only: (key: string) =>
        `A device may only add packs to its repository, during a backup job, so it cannot change ${key}.`,
    },
    { permanent: true },
  ),
  ...catalogue(
    {
      coordinator_unreachable: (address: string, cause: string) =>
        `The coordinator at ${address} cannot be reached: ${cause}`,
      link_down: (reason: string) => reason,
      job_crashed: (how: string) => `The job's process ended without a result (${how}).`,
      folder_locked: (path: string) => `Another process holds ${path}.`,
      sources_paused: () => 'A source is still paused.',
    },
    { permanent: false },
  ),
};
