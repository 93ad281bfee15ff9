import { realpathSync } from 'node:fs';
import {
  bytePath,
  definePlugin,
  isWithin,
  systemClock,
  type Plugin,
  type StreamedEntry,
} from '../../sdk/index.js';
import { createArchive, type Archive } from './archive/create.js';
import { readTarball } from './archive/tar-reader.js';
import { dataFolderConfig, type DataFolderConfig } from './config.js';
import { errors } from './errors.js';
import { Queue } from './queue.js';
import { Target } from './target.js';

/** On top of the wait for the worker: time to probe the target, and for the requests themselves. */
const PAUSE_MARGIN_SECONDS = 120;
const MAX_LISTED = 50;

/** An application's data folder: first into a tarball, and from there into the repository once the pause has ended. */
export default function dataFolder(): Plugin<DataFolderConfig, 'queue'> {
  let isQuiet = false;
  let archive: Archive | undefined;

  return definePlugin<DataFolderConfig, 'queue'>({
    name: 'data-folder',
    apiVersion: 1,
    config: dataFolderConfig,
    timeouts: ({ queue }) => (queue ? { pause: queue.timeout_seconds + PAUSE_MARGIN_SECONDS } : {}),
    pauses: ({ queue }) => queue !== undefined,
    // A worker that has moved, or has a new token file, can be resumed only with the new settings.
    resumesWithNewConfig: true,
    // A worker that went down while it was paused must not stop the backups.
    backsUpWhileStillPaused: true,

    async pause({ config, signal, journal, progress, warn }) {
      // A target that is missing should not cost the worker a pause.
      await new Target(config).prepare(warn);
      isQuiet = await new Queue(config.queue!, signal).quiet({
        notePause: () => journal('queue'),
        onWaiting: progress,
        warn,
      });
    },

    async archive({ config, signal, progress, warn, log, scratch }) {
      if (!config.queue) await new Target(config).prepare(warn);
      // The scratch folder is the agent's, and so are the device's keys beside it.
      if (isWithin(realpathSync(config.data), realpathSync(scratch())))
        throw errors.data_unusable(config.data, 'the agent’s own folder is inside it');
      archive = await createArchive(config, {
        trigger: 'coordinator',
        clock: systemClock,
        signal,
        warn,
        onProgress: progress,
      });
      if (isQuiet) await new Queue(config.queue!, signal).warnUnlessStillQuiet(warn);

      log.info(`Saved ${archive.path}.`);
      return {
        folders: [{ path: config.data, entries: entriesOf(archive.path) }],
        allowEmpty: config.allow_empty,
        afterResume: true,
        leftOut: leftOutOf(archive),
      };
    },

    async resume({ config, notes }) {
      if (notes.length === 0) return;
      if (!config.queue) throw errors.queue_not_configured();
      await new Queue(config.queue).resume();
    },

    async retention({ config, warn }) {
      if (archive) await new Target(config).dropOld(archive, config, warn);
    },
  });
}

function leftOutOf({ leftOut, leftOutCount }: Archive): string[] {
  const lines = leftOut.slice(0, MAX_LISTED).map(({ path, reason }) => `${path} (${reason})`);
  return leftOutCount > lines.length ? [...lines, `and ${leftOutCount - lines.length} more`] : lines;
}

async function* entriesOf(tarball: string): AsyncGenerator<StreamedEntry> {
  for await (const { path, type, linkTarget, ...entry } of readTarball(tarball)) {
    if (type === 'hardlink') throw errors.archive_unverified(tarball, 'it holds a hard link');
    yield {
      ...entry,
      type,
      path: bytePath.toBytes(path),
      linkTarget: linkTarget && bytePath.toBytes(linkTarget),
    };
  }
}
