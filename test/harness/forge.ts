import { Packer } from '../../shared/backup/packer.js';
import { Sealer } from '../../shared/backup/sealer.js';
import { systemClock } from '../../shared/clock.js';
import type { BlobType } from '../../shared/repository/blob.js';
import { BlobIndex } from '../../shared/repository/blob-index.js';
import { writeIndex } from '../../shared/repository/index-files.js';
import { idOf, keyOf } from '../../shared/repository/layout.js';
import { encodeHeader, sealHeader, type HeaderEntry } from '../../shared/repository/pack.js';
import { initRepository, type Repository } from '../../shared/repository/repository.js';
import { sealSnapshot, storeSnapshot } from '../../shared/repository/snapshots.js';
import { LockedMemory } from './locked-memory.js';

/** Writes trees that no honest backup would, as someone with the repository's key could. */
export class Forge {
  private readonly sealer: Sealer;
  private readonly packer: Packer;

  constructor(
    private readonly repository: Repository,
    stored = new BlobIndex(),
  ) {
    this.sealer = new Sealer(repository.cipher, stored, true);
    this.packer = new Packer(repository);
  }

  blob(type: BlobType, content: string | Buffer) {
    return this.sealer.add(type, Buffer.from(content));
  }

  tree(...nodes: object[]) {
    return this.blob('tree', `${JSON.stringify({ nodes })}\n`);
  }

  file(name: string, content: string | Buffer, more: object = {}) {
    return {
      name,
      type: 'file',
      mode: 0o644,
      size: content.length,
      content: [this.blob('data', content)],
      ...more,
    };
  }

  folder(name: string, ...nodes: object[]) {
    return { name, type: 'dir', mode: 0o755, subtree: this.tree(...nodes) };
  }

  /** An honest tree of small files, each named `folder/file`. */
  treeOf(files: Map<string, Buffer>) {
    const folders = new Map<string, object[]>();
    for (const path of [...files.keys()].sort()) {
      const [folder, name] = path.split('/');
      folders.set(folder, [...(folders.get(folder) ?? []), this.file(name, files.get(path)!)]);
    }
    return this.tree(...[...folders.keys()].sort().map((name) => this.folder(name, ...folders.get(name)!)));
  }

  async storePacks() {
    await this.packer.add(this.sealer.takeBatch());
    await this.packer.finish();
    return this.packer.stored.splice(0);
  }

  async storeSnapshot(tree: string) {
    await writeIndex(this.repository, await this.storePacks());
    const figures = { files: 0, bytesTotal: 0, bytesTransferred: 0, bytesStored: 0 };
    const fields = { time: new Date(), tree, paths: ['/'], hostname: 'forge', complete: true, figures };
    await storeSnapshot(this.repository, sealSnapshot(this.repository, fields));
  }
}

/** A pack whose header says whatever it is told to of each blob. `stored` is a blob as it is before encryption. */
export async function storeForgedPack({ cipher, storage }: Repository, blobs: ForgedBlob[]) {
  const sealed = blobs.map(({ stored = Buffer.alloc(0) }) => cipher.encrypt(stored));
  const header = encodeHeader(
    blobs.map((claim, at) => ({ type: 'data', uncompressedLength: 0, length: sealed[at]!.length, ...claim })),
  );
  const bytes = Buffer.concat([...sealed, sealHeader(cipher, header)]);
  await storage.create(keyOf('data', idOf(bytes)), bytes);
  return idOf(bytes);
}

export type ForgedBlob = Partial<HeaderEntry> & { id: string; stored?: Buffer };

/** A repository as a coordinator makes them, in memory. It opens in a millisecond. */
export async function memoryRepository() {
  const storage = new LockedMemory(systemClock);
  return { ...(await initRepository(storage, MEMORY_PASSWORD, { managed: true })), storage };
}

export const MEMORY_PASSWORD = 'in memory';
