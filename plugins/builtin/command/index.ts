import {
  aroundCommands,
  catalogue,
  definePlugin,
  type Exec,
  type ExecOptions,
  type Plugin,
  type z,
} from '../../sdk/index.js';
import { commandConfig } from './config.js';

type Config = z.infer<typeof commandConfig>;

const errors = catalogue(
  {
    stream_empty: (words: string) =>
      `The command's output was empty, so nothing was backed up. It said: ${words}`,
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

const LAST_WORDS = 1000;

/** A script that swallows a failure prints nothing and succeeds, but has often said why. */
async function* outputOf(exec: Exec, config: Config): AsyncGenerator<Buffer> {
  let words = '';
  let isEmpty = true;
  const onStderr = (line: string): void => void (words = `${words}\n${line}`.slice(-LAST_WORDS));
  for await (const piece of exec.stream({ shell: config.command }, { ...optionsOf(config), onStderr })) {
    isEmpty = false;
    yield piece;
  }
  if (isEmpty && words) throw errors.stream_empty(words.trim().toWellFormed());
}

/** Whatever a command writes to standard output, as one file. */
export default function command(): Plugin<Config, 'after'> {
  return definePlugin<Config, 'after'>({
    name: 'command',
    apiVersion: 1,
    config: commandConfig,
    ...aroundCommands,

    archive: ({ config, exec }) => ({
      streams: [{ name: config.filename, data: outputOf(exec, config) }],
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
