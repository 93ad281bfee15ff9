import { definePlugin, dumpTimeouts, type Plugin } from '../../sdk/index.js';
import { mongodbConfig, type MongodbConfig } from './config.js';
import { dump } from './dump.js';
import { restore } from './restore.js';

/** A MongoDB server, through mongodump. */
export default function mongodb(): Plugin<MongodbConfig, never> {
  return definePlugin<MongodbConfig>({
    name: 'mongodb',
    apiVersion: 1,
    config: mongodbConfig,
    timeouts: dumpTimeouts,
    archive: dump,
    restore,
  });
}
