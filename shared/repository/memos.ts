import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { VERSION } from '../version.js';
import type { Cipher } from './cipher.js';
import type { Id } from './layout.js';

export type MemoKind = 'indexes' | 'folders';

/**
 * Results that are slow to work out again, kept in the local cache. Each is encrypted under the
 * repository's key, and bound to its name and to this release. One that is absent, cut or altered
 * only costs that work.
 */
export class Memos {
  constructor(
    private readonly folder: string,
    private readonly cipher: Cipher,
  ) {}

  async read(kind: MemoKind, name: Id): Promise<Buffer | undefined> {
    const sealed = await readFile(this.pathOf(kind, name)).catch(() => undefined);
    const plain = sealed && this.cipher.decrypt(sealed);
    const label = labelOf(kind, name);
    return plain?.subarray(0, label.length).equals(label) ? plain.subarray(label.length) : undefined;
  }

  async write(kind: MemoKind, name: Id, parts: Uint8Array[]): Promise<void> {
    const sealed = this.cipher.encrypt(Buffer.concat([labelOf(kind, name), ...parts]));
    await mkdir(this.pathOf(kind), { recursive: true, mode: 0o700 })
      .then(() => writeFile(this.pathOf(kind, name), sealed, { mode: 0o600 }))
      .catch(() => undefined);
  }

  async keepOnly(kind: MemoKind, names: ReadonlyMap<Id, unknown>): Promise<void> {
    const kept = await readdir(this.pathOf(kind)).catch(() => []);
    await Promise.allSettled(
      kept.filter((name) => !names.has(name)).map((name) => rm(this.pathOf(kind, name))),
    );
  }

  private pathOf(kind: MemoKind, name = ''): string {
    return join(this.folder, 'memos', kind, name);
  }
}

function labelOf(kind: MemoKind, name: Id): Buffer {
  return Buffer.from(`bkp ${VERSION} memo 1 ${kind} ${name}\n`);
}
