import { mkdtempSync } from 'node:fs';
import { join, posix } from 'node:path';
import { readContent } from '../../shared/browse/content.js';
import { findEntry } from '../../shared/browse/walk.js';
import { fromText } from '../../shared/filesystem/byte-path.js';
import { BlobReader } from '../../shared/repository/blob-reader.js';
import type { Repository } from '../../shared/repository/repository.js';
import type { Snapshot } from '../../shared/repository/snapshots.js';
import { restore } from '../../shared/restore/restore.js';
import { liveRestoreNeeds } from '../../shared/source-config/needs.js';
import { pluginErrors } from '../errors.js';
import type { SnapshotContent, StepContext } from '../sdk/index.js';
import type { RunnerHost } from './host.js';
import { loadSource, type Source } from './source.js';
import { Steps } from './steps.js';

export interface LiveRestore {
  repository: Repository;
  snapshot: Snapshot;
  overwrite: boolean;
}

/** Has the source's plugin put a snapshot back into its live service. */
export async function restoreLive(source: Source, what: LiveRestore, host: RunnerHost): Promise<void> {
  const loaded = loadSource(source, await host.findPlugin(source.plugin));
  const { plugin } = loaded;
  if (!plugin.restore) throw pluginErrors.plugin_cannot_restore(plugin.name);
  for (const need of liveRestoreNeeds(source.plugin, loaded.marked)) host.confirm(need);
  if (!what.snapshot.complete) throw pluginErrors.live_restore_incomplete();

  await Steps.during(loaded, host, (steps) =>
    steps.run('restore', (context) =>
      plugin.restore?.({ ...context, overwrite: what.overwrite, snapshot: contentOf(what, context) }),
    ),
  );
}

function contentOf(
  { repository, snapshot }: LiveRestore,
  { signal, progress, scratch, warn }: StepContext<unknown>,
): SnapshotContent {
  let opening: Promise<BlobReader> | undefined;

  async function* watched(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const piece of pieces) {
      signal.throwIfAborted();
      progress();
      yield piece;
    }
  }

  return {
    paths: snapshot.paths,
    async open(name) {
      const reader = await (opening ??= BlobReader.open(repository));
      const { node } = await findEntry(reader, snapshot.tree, fromText(posix.resolve('/', name)));
      if (node?.type !== 'file') throw pluginErrors.snapshot_file_missing(name);
      return watched(readContent(reader, node.content));
    },
    async extract() {
      const target = mkdtempSync(join(scratch(), 'snapshot-'));
      const restored = await restore(repository, snapshot, { target, signal, onProgress: progress });
      for (const warning of restored.warnings) warn(warning);
      if (!restored.complete) throw pluginErrors.extract_failed(restored.errors);
      return target;
    },
  };
}
