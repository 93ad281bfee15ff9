import { definePlugin, type Plugin, type z } from '../../sdk/index.js';
import { filesConfig } from './config.js';

/** Files and folders, as they are on disk. */
export default function files(): Plugin<z.infer<typeof filesConfig>> {
  return definePlugin({
    name: 'files',
    apiVersion: 1,
    config: filesConfig,
    archive: ({ config }) => ({
      paths: config.paths,
      exclude: config.exclude,
      excludeCaches: config.exclude_caches,
      oneFileSystem: config.one_file_system,
      allowEmpty: config.allow_empty,
    }),
  });
}
