import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { runBackup, type Destination } from '../../plugins/runner/backup.js';
import { archive } from '../../shared/backup/archive.js';
import { cacheDir } from '../../shared/cache-dir.js';
import { hasCode, messageOf } from '../../shared/coded-error.js';
import type { Backup } from '../../shared/generated/bkp/v1/job.js';
import { shortId } from '../../shared/repository/layout.js';
import { findSnapshot, type Snapshot } from '../../shared/repository/snapshots.js';
import { agentErrors } from '../errors.js';
import { confirmReadable } from '../policy.js';
import type { ManagedRepository } from '../repository/managed.js';
import { parseSource, withRepository, type JobContext } from './context.js';

type Archived = Awaited<ReturnType<typeof archive>> & { excludes: string[] };

/** Saves each source as a snapshot of its own. One that fails does not stop the others. */
export function backUp({ sources, parentSnapshotIds }: Backup, context: JobContext): Promise<void> {
  const { host, reporter } = context;
  const parents = new Map(Object.entries(parentSnapshotIds));
  return withRepository(context, '', async (managed) => {
    for (const source of sources) {
      reporter.send({ kind: 'turn', source: source.name, soFar: reporter.result });
      try {
        const parent = await readParent(managed, source.name, parents.get(source.name), context);
        const destination = destinationOf(managed, source.name, parent, context);
        const { complete, unreadable } = await runBackup(parseSource(source), destination, host);
        if (!complete) throw agentErrors.snapshot_incomplete(unreadable);
      } catch (error) {
        host.signal.throwIfAborted();
        if (hasCode(error, 'lease_lost')) throw error;
        reporter.fail(source.name, error);
      }
    }
  });
}

/** A damaged parent must not stop the backups that would replace it. */
async function readParent(
  { repository }: ManagedRepository,
  source: string,
  id: string | undefined,
  { reporter }: JobContext,
): Promise<Snapshot | undefined> {
  try {
    return id === undefined ? undefined : await findSnapshot(repository, id);
  } catch (error) {
    if (!hasCode(error, 'snapshot_missing', 'object_missing', 'data_damaged')) throw error;
    reporter.warn(source, `Every file was read again, for want of the last snapshot. ${messageOf(error)}`);
    return undefined;
  }
}

function destinationOf(
  managed: ManagedRepository,
  source: string,
  parent: Snapshot | undefined,
  { folder, reporter }: JobContext,
): Destination<Archived> {
  return {
    async store(content, signal) {
      const paths = (content.paths ?? []).map((path) => resolve(path));
      for (const path of paths) confirmReadable(folder, path);
      for (const { path } of content.folders ?? []) confirmReadable(folder, path);
      const archived = await archive(managed.repository, {
        ...content,
        paths,
        skip: [folder, cacheDir()],
        parent,
        signal,
        onSurveying: () => reporter.advance(),
        onTotals: (totals) => reporter.expect(totals.bytesTotal),
        onProgress: (done) => reporter.count(done),
      });
      for (const warning of archived.warnings) reporter.warn(source, warning);
      return { ...archived, excludes: content.exclude ?? [] };
    },

    async commit({ tree, paths, excludes, complete }) {
      reporter.enter(source, 'commit');
      const { snapshotId, bytesTotal } = await managed.commit({
        source,
        tree,
        paths,
        excludes,
        complete,
        parentSnapshotId: parent?.id ?? '',
        hostname: hostname(),
      });
      reporter.log('info', source, `Saved snapshot ${shortId(snapshotId)}`);
      reporter.send({ kind: 'measured', workingCopy: { source, bytes: bytesTotal } });
    },
  };
}
