import { lstat, readdir, realpath, rm, stat, unlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, isWithin, messageOf, publish, syncFolder, type BkpError } from '../../sdk/index.js';
import type { DataFolderConfig } from './config.js';
import { errors } from './errors.js';
import { isLeftoverPart, timeInName } from './names.js';
import { dwarfs, planRetention, type Dated, type StoredArchive } from './retention.js';

/** The folder that the archives go to. Nothing here blocks, since it may be a share that has stopped answering. */
export class Target {
  readonly folder: string;
  private readonly prefix: string;
  private readonly data: string;

  constructor(config: Pick<DataFolderConfig, 'target' | 'prefix' | 'data'>) {
    ({ target: this.folder, prefix: this.prefix, data: this.data } = config);
  }

  /** Clears what earlier runs left, and proves that the folder takes files. */
  async prepare(warn: (message: string) => void): Promise<void> {
    const data = await realpath(this.data).catch((error: unknown) => {
      throw errors.data_unusable(this.data, messageOf(error));
    });
    const probeStem = `.${this.prefix}-backup-probe-`;
    const probe = join(this.folder, probeStem + process.pid);
    try {
      const real = await realpath(this.folder);
      if (real === data) throw new Error('it is the data folder itself');
      if (isWithin(data, real))
        warn(
          'The backup folder is inside the data folder, so one lost disk takes both. Use another disk or a NAS.',
        );
      for (const name of await readdir(this.folder)) {
        if (isLeftoverPart(this.prefix, name))
          await rm(join(this.folder, name), { recursive: true, force: true });
        else if (name.replace(/\d+$/, '') === probeStem) await rm(join(this.folder, name), { force: true });
      }
      // access() asks this machine's opinion, which is wrong on NFS with squashed ids.
      await writeFile(probe, '', { flag: 'wx', mode: 0o600 });
      await rm(probe, { force: true });
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** Our archives, oldest first. */
  async list(): Promise<StoredArchive[]> {
    const names = await readdir(this.folder).catch((error: unknown) => {
      throw this.explain(error);
    });
    const archives = names.sort().map(async (name) => {
      const time = timeInName(this.prefix, name);
      const stats = time && (await lstat(join(this.folder, name)).catch(() => undefined));
      return time && stats?.isFile() ? [{ name, time, bytes: stats.size }] : [];
    });
    return (await Promise.all(archives)).flat();
  }

  has(name: string): Promise<boolean> {
    return lstat(join(this.folder, name)).then(
      () => true,
      () => false,
    );
  }

  /** Gives a verified `.part` its final name, durably. */
  async publish(name: string, warn: (message: string) => void): Promise<void> {
    const path = join(this.folder, name);
    if (!(await publish(`${path}.part`, path))) throw errors.archive_exists(path);
    await rm(`${path}.part`, { force: true });
    await syncFolder(this.folder);
    if ((await stat(path)).mode & 0o077)
      warn('The backup folder ignores file modes, so others may be able to read the archive.');
  }

  /** Returns the names that went. One that will not go does not keep the others. */
  async dropOld(
    { storedBytes: bytes, ...made }: Dated & { storedBytes: number },
    { retention, allow_empty }: Pick<DataFolderConfig, 'retention' | 'allow_empty'>,
    warn: (message: string) => void,
  ): Promise<string[]> {
    const archives = await this.list();
    const due = planRetention(archives, made, retention);
    const isSpared = (archive: StoredArchive): boolean => !allow_empty && dwarfs(archive, { ...made, bytes });
    const previous = archives.filter(({ time }) => time < made.time).slice(-1);
    const larger = [...previous, ...due].find(isSpared);
    if (larger)
      warn(
        `This archive is at most a tenth the size of ${larger.name}. Is the data folder’s disk mounted? ` +
          'Archives that much larger stay until you delete them.',
      );

    const removed: string[] = [];
    for (const { name } of due.filter((archive) => !isSpared(archive))) {
      await unlink(join(this.folder, name)).then(
        () => removed.push(name),
        (error: unknown) => warn(`The old archive ${name} could not be removed: ${messageOf(error)}.`),
      );
    }
    return removed;
  }

  explain(error: unknown): BkpError {
    if (hasCode(error, 'ENOENT')) return errors.target_missing(this.folder);
    if (hasCode(error, 'ENOSPC', 'EDQUOT')) return errors.target_full(this.folder);
    return errors.target_unusable(this.folder, messageOf(error));
  }
}
