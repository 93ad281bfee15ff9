import {
  aroundCommands,
  catalogue,
  definePlugin,
  type ExecOptions,
  type Plugin,
  type z,
} from '../../sdk/index.js';
import { commandConfig } from './config.js';

type Config = z.infer<typeof commandConfig>;

const errors = catalogue(
  {
    restore_command_missing: () => 'This source has no restore_command. Add one, or restore to files.',
    overwrite_needed: () =>
      'Nobody can tell what restore_command would replace, so a live restore of this source needs overwrite.',
  },
  { permanent: true },
);

const optionsOf = (config: Config): ExecOptions => ({
  env: config.secrets,
  timeoutSeconds: config.timeout_seconds,
});

/** Whatever a command writes to standard output, as one file. */
export default function command(): Plugin<Config, 'after'> {
  return definePlugin<Config, 'after'>({
    name: 'command',
    apiVersion: 1,
    config: commandConfig,
    ...aroundCommands,

    archive: ({ config, exec }) => ({
      streams: [{ name: config.filename, data: exec.stream({ shell: config.command }, optionsOf(config)) }],
    }),

    async restore({ config, exec, snapshot, overwrite }) {
      if (config.restore_command === undefined) throw errors.restore_command_missing();
      if (!overwrite) throw errors.overwrite_needed();
      // By the name that it had then, which the settings may since have changed.
      const input = await snapshot.open(snapshot.paths[0] ?? config.filename);
      await exec({ shell: config.restore_command }, { ...optionsOf(config), input });
    },
  });
}
