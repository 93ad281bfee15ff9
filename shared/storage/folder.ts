import { randomUUID } from 'node:crypto';
import { lstat, open, readdir, rm, type FileHandle } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { HOUR } from '../clock.js';
import { BkpError, hasCode, messageOf } from '../coded-error.js';
import { makeFolderDurably, publish, syncFolder } from '../filesystem/publish.js';
import { writeDirectly, writeStreamDirectly } from '../filesystem/system.js';
import { storageErrors } from './errors.js';
import { checkedKey, UNFINISHED } from './key.js';
import type { ByteRange, Storage, StoredObject } from './storage.js';

/** An unfinished file that nobody has written to for this long has lost its writer. */
const ABANDONED_AFTER = HOUR;

/** Objects as read-only files under a folder. */
export class FolderStorage implements Storage {
  readonly location: string;
  private hadContent = false;

  constructor(folder: string) {
    this.location = resolve(folder);
  }

  /** Also clears what killed writers left behind, which saves a walk of its own. */
  async *list(folder: string): AsyncGenerator<StoredObject> {
    const path = this.folderPathOf(folder);
    const names = (await this.unlessAbsent(readdir(path))) ?? [];
    if (names.length === 0) await this.confirmPresent();
    // A writer keeps its unfinished file until its object's name is durable, and callers build on what is listed.
    // A disk that cannot sync must still be readable, and will fail their next write.
    if (names.some((name) => name.includes(UNFINISHED))) await syncFolder(path).catch(() => undefined);
    const stats = await Promise.all(names.map((name) => this.unlessAbsent(lstat(join(path, name)))));
    for (const [position, name] of names.entries()) {
      const stat = stats[position];
      if (!stat || name === 'lost+found') continue;
      if (name.includes(UNFINISHED)) {
        if (Date.now() - stat.mtimeMs > ABANDONED_AFTER) await rm(join(path, name)).catch(() => undefined);
        continue;
      }
      this.hadContent = true;
      if (stat.isDirectory()) yield* this.list(`${folder}${name}/`);
      else if (stat.isFile()) yield { key: folder + name, size: stat.size };
    }
  }

  /** The object's file, for a caller that streams it and then closes it. */
  async openObject(key: string): Promise<FileHandle> {
    const file = await this.unlessAbsent(open(this.pathOf(key)));
    if (!file) throw storageErrors.object_missing(key);
    this.hadContent = true;
    return file;
  }

  async read(key: string, range?: ByteRange): Promise<Buffer> {
    const file = await this.openObject(key);
    try {
      const { offset, length } = range ?? { offset: 0, length: (await file.stat()).size };
      const data = Buffer.allocUnsafeSlow(length);
      for (let filled = 0; filled < length;) {
        const { bytesRead } = await file.read(data, filled, length - filled, offset + filled);
        if (bytesRead === 0) throw storageErrors.object_truncated(key);
        filled += bytesRead;
      }
      return data;
    } catch (error) {
      throw this.explain(error);
    } finally {
      await file.close();
    }
  }

  /** As `Storage.create`, and also from a stream. If the stream fails, nothing is stored. */
  async create(key: string, data: Uint8Array | AsyncIterable<Uint8Array>): Promise<void> {
    const path = this.pathOf(key);
    const unfinished = path + UNFINISHED + randomUUID();
    try {
      await this.confirmPresent();
      await makeFolderDurably(dirname(path));
      const file = await open(unfinished, 'wx', 0o400);
      try {
        await (data instanceof Uint8Array ? writeDirectly(file, data, 0) : writeStreamDirectly(file, data));
        await file.sync();
      } finally {
        await file.close();
      }
      const isOurs = await publish(unfinished, path);
      // Also for another writer's object, since callers take "exists" for "stored".
      await syncFolder(dirname(path));
      if (!isOurs) throw storageErrors.object_exists(key);
      this.hadContent = true;
    } catch (error) {
      throw this.explain(error);
    } finally {
      await rm(unfinished, { force: true }).catch(() => undefined);
    }
  }

  /** A folder has no locks, so this only confirms that the object is there. */
  async extendLock(key: string): Promise<void> {
    if (!(await this.unlessAbsent(lstat(this.pathOf(key))))) throw storageErrors.object_missing(key);
  }

  async remove(key: string): Promise<void> {
    await this.unlessAbsent(rm(this.pathOf(key)));
    // Folders stay when emptied, so only this can leave the root bare.
    if (!key.includes('/')) this.hadContent = false;
    await this.flush(key.slice(0, key.lastIndexOf('/') + 1));
  }

  async flush(folder: string): Promise<void> {
    await this.unlessAbsent(syncFolder(this.folderPathOf(folder)));
  }

  private folderPathOf(folder: string): string {
    return folder === '' ? this.location : this.pathOf(folder.slice(0, -1));
  }

  private pathOf(key: string): string {
    return join(this.location, checkedKey(key));
  }

  /**
   * An unmounted share looks like a missing or an empty folder. Writing there would fill the wrong disk,
   * and reading would report every object as lost.
   */
  private async confirmPresent(): Promise<void> {
    if (!this.hadContent) return;
    const names = await readdir(this.location).catch(() => []);
    if (names.length === 0) throw storageErrors.storage_vanished(this.location);
  }

  private async unlessAbsent<T>(call: Promise<T>): Promise<T | undefined> {
    try {
      return await call;
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'ENOTDIR')) throw this.explain(error);
      await this.confirmPresent();
      return undefined;
    }
  }

  private explain(error: unknown): BkpError {
    if (error instanceof BkpError) return error;
    if (hasCode(error, 'ENOSPC', 'EDQUOT')) return storageErrors.storage_full(this.location);
    if (hasCode(error, 'EACCES', 'EPERM', 'EROFS')) {
      return storageErrors.storage_denied(this.location, messageOf(error));
    }
    return storageErrors.storage_unavailable(this.location, messageOf(error));
  }
}
