import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { BackupResult } from '../../shared/backup/backup.js';
import { listFiles } from '../../shared/repository/layout.js';
import { initRepository, type Repository } from '../../shared/repository/repository.js';
import { findSnapshot } from '../../shared/repository/snapshots.js';
import { restore } from '../../shared/restore/restore.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import { pluginAt } from '../registry.js';
import { restoreLive } from '../runner/restore.js';
import { resumeEntry } from '../runner/resume.js';
import { loadSource, type Source } from '../runner/source.js';
import { backUpAlone } from '../runner/standalone.js';
import type { Plugin } from '../sdk/index.js';
import type { CrashOrder } from './crashing-run.js';
import type { Fixture } from './fixture.js';
import { benchHost } from './host.js';

/** Replaces some of a plugin's steps for one run. `cancel` cancels that run. */
export type Meddling = (plugin: Plugin, cancel: () => void) => Partial<Plugin>;

export const CANCELED = 'the kit canceled the run';

/** A plugin, its service and a repository, and the things that the checks do with them. */
export class Bench {
  readonly source: Source;
  /** Whether a backup with the fixture's settings pauses anything. */
  readonly pauses: boolean;

  private constructor(
    private readonly reference: string,
    readonly plugin: Plugin,
    readonly fixture: Fixture,
    private readonly repository: Repository,
    private readonly folder: string,
  ) {
    this.source = { name: 'conformance', plugin: plugin.name, config: fixture.config };
    const { config } = loadSource(this.source, plugin);
    this.pauses = plugin.pause !== undefined && (plugin.pauses?.(config) ?? true);
  }

  static async open(reference: string, fixture: Fixture, folder: string): Promise<Bench> {
    const storage = new FolderStorage(mkdtempSync(join(folder, 'repository-')));
    const repository = await initRepository(storage, randomUUID());
    return new Bench(reference, await pluginAt(reference), fixture, repository, folder);
  }

  async backUp(meddle?: Meddling): Promise<BackupResult> {
    return backUpAlone(this.source, this.repository, await this.hostFor(meddle));
  }

  async restoreToFiles(id: string): Promise<string> {
    const target = mkdtempSync(join(this.folder, 'restored-'));
    const { errors } = await restore(this.repository, await findSnapshot(this.repository, id), { target });
    if (errors.length > 0) throw new Error(errors.join('; '));
    return target;
  }

  async restoreLive(id: string, overwrite: boolean, meddle?: Meddling): Promise<void> {
    const { repository } = this;
    const snapshot = await findSnapshot(repository, id);
    await restoreLive(this.source, { repository, snapshot, overwrite }, await this.hostFor(meddle));
  }

  async snapshotCount(): Promise<number> {
    return (await listFiles(this.repository.storage, 'snapshots')).size;
  }

  /** Resumes what the journal holds, as an agent does in the background. Returns whether it held anything. */
  async resumeOwed(): Promise<boolean> {
    const host = await this.hostFor();
    const entry = host.journal.read(this.source.name);
    if (entry) await resumeEntry(entry, host);
    return entry !== undefined;
  }

  /** Has a process of its own do `act`, and throws unless it ends as that should. */
  async inProcess(act: CrashOrder['act']): Promise<void> {
    const program = createRequire(import.meta.url).resolve('#conformance-crash');
    const child = fork(program, { stdio: ['ignore', 'ignore', 'pipe', 'ipc'], execArgv: [] });
    const { reference, source, folder } = this;
    child.send({ reference, source, folder, act } satisfies CrashOrder);
    const words = text(child.stderr!);
    await once(child, 'exit');
    if (act === 'resume' ? child.exitCode === 0 : child.signalCode === 'SIGKILL') return;
    const cause = /^\w*Error: .*/m.exec(await words)?.[0] ?? (await words);
    throw new Error(`the process that was to ${act} failed. ${cause}`);
  }

  /** Puts things back after a broken promise, so that the next check is judged on its own. */
  async recover(): Promise<void> {
    await this.resumeOwed().catch(() => benchHost(this.folder, this.plugin).journal.clear(this.source.name));
    if (await this.fixture.isPaused?.()) await this.fixture.setPaused?.(false);
  }

  private async hostFor(meddle?: Meddling): Promise<ReturnType<typeof benchHost>> {
    const plugin = await pluginAt(this.reference);
    const run = new AbortController();
    const changes = meddle?.(plugin, () => run.abort(new Error(CANCELED)));
    return benchHost(this.folder, { ...plugin, ...changes }, run.signal);
  }
}
