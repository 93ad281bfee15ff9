import { z } from 'zod';
import { field } from './fields.js';
import type { Plugin } from './plugin.js';

/** Settings for commands around a backup. Spread them into a config schema, and `aroundCommands` into the plugin. */
export const aroundCommandsConfig = {
  before: field
    .command()
    .optional()
    .describe('A shell command to run first. If it fails there is no snapshot'),
  after: field
    .command()
    .optional()
    .describe('A shell command to run afterwards, whatever happened. It is repeated until it succeeds'),
  command_timeout_seconds: z
    .int()
    .min(1)
    .max(86_400)
    .default(900)
    .describe('How long each of the two may take'),
  secrets: z
    // With any name, a variable such as BASH_ENV would turn an allowed command into another.
    .record(z.string().regex(/^SECRET_[A-Z0-9_]{1,64}$/), field.secret(), {
      error: (issue) =>
        issue.code === 'invalid_key' ? 'must be SECRET_ and then capitals, digits or "_"' : undefined,
    })
    .refine((secrets) => Object.keys(secrets).length <= 32, 'may hold at most 32')
    .default({})
    .describe('Environment variables for the commands. Their names start with SECRET_'),
};

type Config = z.infer<z.ZodObject<typeof aroundCommandsConfig>>;

/** Room for the command to be ended and to say why, before its step is. */
const MARGIN_SECONDS = 10;

/** `before` is the pause and `after` the resume, so it runs after a failure, a cancel and a crash too. */
export const aroundCommands: Pick<
  Plugin<Config, 'after'>,
  'pauses' | 'resumesWithNewConfig' | 'timeouts' | 'pause' | 'resume'
> = {
  pauses: ({ before, after }) => before !== undefined || after !== undefined,
  // Or a mistyped `after` would block the source for good.
  resumesWithNewConfig: true,
  timeouts: ({ command_timeout_seconds: seconds }) => ({
    pause: seconds + MARGIN_SECONDS,
    resume: seconds + MARGIN_SECONDS,
    // A first backup of a large tree may take days.
    archive: Infinity,
  }),

  async pause({ config, exec, journal }) {
    journal('after');
    if (config.before === undefined) return;
    await exec(
      { shell: config.before },
      { env: config.secrets, timeoutSeconds: config.command_timeout_seconds },
    );
  },

  async resume({ config, exec, notes }) {
    if (config.after === undefined || notes.length === 0) return;
    await exec(
      { shell: config.after },
      { env: config.secrets, timeoutSeconds: config.command_timeout_seconds },
    );
  },
};
