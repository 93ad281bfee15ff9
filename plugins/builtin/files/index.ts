import { aroundCommands, definePlugin, type Plugin, type z } from '../../sdk/index.js';
import { filesConfig } from './config.js';

type Config = z.infer<typeof filesConfig>;

/** Files and folders, as they are on disk. */
export default function files(): Plugin<Config, 'after'> {
  return definePlugin<Config, 'after'>({
    name: 'files',
    apiVersion: 1,
    config: filesConfig,
    ...aroundCommands,
    archive: ({ config }) => ({
      paths: config.paths,
      exclude: config.exclude,
      excludeCaches: config.exclude_caches,
      oneFileSystem: config.one_file_system,
      allowEmpty: config.allow_empty,
    }),
  });
}
