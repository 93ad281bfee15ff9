import { randomUUID } from 'node:crypto';
import { link, lstat, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { BkpError, hasCode, messageOf } from '../coded-error.js';
import { storageErrors } from './errors.js';
import type { ByteRange, Storage, StoredObject } from './storage.js';

/** Marks a file that is still being written. No key may contain it. */
const UNFINISHED = '-tmp-';

/** Objects as read-only files under a folder. */
export class FolderStorage implements Storage {
  readonly location: string;

  constructor(folder: string) {
    this.location = resolve(folder);
  }

  async *list(folder: string): AsyncGenerator<StoredObject> {
    const path = folder === '' ? this.location : this.pathOf(folder.slice(0, -1));
    const names = (await this.unlessAbsent(readdir(path))) ?? [];
    const finished = names.filter((name) => !name.includes(UNFINISHED));
    const stats = await Promise.all(finished.map((name) => this.unlessAbsent(lstat(join(path, name)))));
    for (const [position, name] of finished.entries()) {
      const stat = stats[position];
      if (stat?.isDirectory()) yield* this.list(`${folder}${name}/`);
      else if (stat?.isFile()) yield { key: folder + name, size: stat.size };
    }
  }

  async read(key: string, range?: ByteRange): Promise<Buffer> {
    const file = await this.unlessAbsent(open(this.pathOf(key)));
    if (!file) throw storageErrors.object_missing(key);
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
      await makeFolderDurably(dirname(path));
      const file = await open(unfinished, 'wx', 0o400);
      try {
        for await (const piece of data instanceof Uint8Array ? [data] : data) await file.writeFile(piece);
        await file.sync();
      } finally {
        await file.close();
      }
      if (!(await publish(unfinished, path))) throw storageErrors.object_exists(key);
      await syncFolder(dirname(path));
    } catch (error) {
      throw this.explain(error);
    } finally {
      await rm(unfinished, { force: true }).catch(() => undefined);
    }
  }

  async remove(key: string): Promise<void> {
    await this.unlessAbsent(rm(this.pathOf(key)));
  }

  private pathOf(key: string): string {
    const escapes = key.split('/').some((part) => part === '' || part === '.' || part === '..');
    if (escapes || key.includes('\0') || key.includes(UNFINISHED)) {
      throw storageErrors.object_key_invalid(key);
    }
    return join(this.location, key);
  }

  private async unlessAbsent<T>(call: Promise<T>): Promise<T | undefined> {
    try {
      return await call;
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
      throw this.explain(error);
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

/** Gives a finished file its name, unless the name is taken. */
async function publish(unfinished: string, path: string): Promise<boolean> {
  try {
    await link(unfinished, path);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    // exFAT and some network shares have no hard links.
    if (!hasCode(error, 'EPERM', 'ENOTSUP', 'ENOSYS')) throw error;
  }
  if (await lstat(path).catch(() => undefined)) return false;
  await rename(unfinished, path);
  return true;
}

async function makeFolderDurably(folder: string): Promise<void> {
  const firstMade = await mkdir(folder, { recursive: true, mode: 0o700 });
  if (firstMade === undefined) return;
  for (let made = folder; made.length >= firstMade.length; made = dirname(made)) {
    await syncFolder(dirname(made));
  }
}

async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder);
  try {
    await handle.sync();
  } catch (error) {
    // Some network file systems cannot sync a folder; theirs are durable once the server answers.
    if (!hasCode(error, 'EINVAL', 'ENOTSUP')) throw error;
  } finally {
    await handle.close();
  }
}
