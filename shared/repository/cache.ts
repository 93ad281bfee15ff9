import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { FolderStorage } from '../storage/folder.js';
import type { ByteRange, Storage } from '../storage/storage.js';
import { idOf, keyOf, listFiles, type FileKind, type Id } from './layout.js';

/**
 * Local copies of a remote repository's files, still encrypted. It is never trusted over storage:
 * listings come from storage, a copy is used only if it hashes to its name, and any trouble with
 * the cache just means a read from storage.
 */
export class Cache {
  private readonly copies: FolderStorage;
  private readonly copiedPacks = new Map<Id, Promise<void>>();

  constructor(
    readonly folder: string,
    private readonly storage: Storage,
  ) {
    this.copies = new FolderStorage(folder);
  }

  async read(kind: FileKind, id: Id): Promise<Buffer> {
    const key = keyOf(kind, id);
    const copy = await this.copies.read(key).catch(() => undefined);
    if (copy && idOf(copy) === id) return copy;
    const bytes = await this.storage.read(key);
    await this.keep(key, bytes).catch(() => undefined);
    return bytes;
  }

  /** Copies the whole pack at the first read, since its other trees will be wanted too. */
  async readPackRange(id: Id, range: ByteRange): Promise<Buffer> {
    if (!this.copiedPacks.has(id)) {
      this.copiedPacks.set(
        id,
        this.read('data', id).then(() => undefined),
      );
    }
    try {
      await this.copiedPacks.get(id);
      return await this.copies.read(keyOf('data', id), range);
    } catch {
      return this.storage.read(keyOf('data', id), range);
    }
  }

  /** Drops the copies of files that storage no longer has. */
  async keepOnly(kind: FileKind, stored: ReadonlyMap<Id, unknown>): Promise<void> {
    const copies = await listFiles(this.copies, kind).catch(() => new Map<Id, number>());
    const gone = [...copies.keys()].filter((id) => !stored.has(id));
    await Promise.allSettled(gone.map((id) => this.copies.remove(keyOf(kind, id))));
  }

  private async keep(key: string, bytes: Buffer): Promise<void> {
    const path = join(this.folder, key);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    try {
      await writeFile(path, bytes, { mode: 0o600 });
    } catch {
      await rm(path, { force: true });
    }
  }
}
