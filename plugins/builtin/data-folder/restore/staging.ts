import * as fs from 'node:fs';
import { posix } from 'node:path';
import { bytePath, hasCode, loadSystemCalls, type BytePath } from '../../../sdk/index.js';
import type { Manifest } from '../archive/manifest.js';
import type { TarEntry } from '../archive/tar-format.js';
import { insideRoot, type ReadEntry } from '../archive/tar-reader.js';

const SET_ID_BITS = 0o6000;

/**
 * A new, private folder that entries are unpacked into. It holds no symlink until every other entry
 * is written, and no entry replaces another, so nothing can be written outside it.
 */
export class Staging {
  /** How many entries could not be given their owner. */
  disowned = 0;
  private readonly fd: number;
  private readonly folders = new Set<string>(['.']);
  private readonly deferred: TarEntry[] = [];

  constructor(folder: string) {
    this.fd = fs.openSync(folder, 'r');
    fs.fchmodSync(this.fd, 0o700);
  }

  async add({ data, ...entry }: ReadEntry): Promise<void> {
    const { path, type } = entry;
    const folder = type === 'dir' ? path : (posix.dirname(path) as BytePath);
    if (!this.folders.has(folder)) fs.mkdirSync(this.pathOf(folder), { recursive: true });
    this.folders.add(folder);
    if (type === 'dir' || type === 'symlink') return void this.deferred.push(entry);
    if (type === 'hardlink')
      return fs.linkSync(this.pathOf(insideRoot(entry.linkTarget!)), this.pathOf(path));

    const fd = fs.openSync(this.pathOf(path), 'wx', 0o600);
    try {
      for await (const piece of data) fs.writeFileSync(fd, piece);
    } finally {
      fs.closeSync(fd);
    }
    this.setMetadata(entry);
  }

  /** Makes the symlinks, gives the folders their metadata, and makes it all durable. */
  async finish(): Promise<void> {
    for (const entry of this.deferred.filter(({ type }) => type === 'symlink')) {
      fs.symlinkSync(bytePath.toBytes(entry.linkTarget!), this.pathOf(entry.path));
    }
    // From the deepest, since a folder's mode may shut us out of it.
    for (const entry of this.deferred.sort((a, b) => b.path.length - a.path.length)) this.setMetadata(entry);
    (await loadSystemCalls()).syncFileSystem(this.fd);
  }

  /** The folder's own owner and mode come last, because they open it to others. */
  async setRoot({ mode, uid, gid }: Manifest['root']): Promise<void> {
    this.setMetadata({ path: '.' as BytePath, type: 'dir', mode, uid, gid, mtime: new Date(), size: 0 });
    // Not fsync, which some network file systems refuse for a folder.
    (await loadSystemCalls()).syncFileSystem(this.fd);
  }

  close(): void {
    fs.closeSync(this.fd);
  }

  private setMetadata({ path, type, mode, uid, gid, mtime }: TarEntry): void {
    const place = this.pathOf(path);
    let allowed = mode;
    try {
      fs.lchownSync(place, uid, gid);
    } catch (error) {
      if (!hasCode(error, 'EPERM', 'EINVAL')) throw error;
      this.disowned++;
      allowed &= ~SET_ID_BITS;
    }
    fs.lutimesSync(place, mtime, mtime);
    if (type !== 'symlink') fs.chmodSync(place, allowed);
  }

  /** Through the descriptor, so that the folder's own path does not count against the limit on length. */
  private pathOf(path: BytePath): Buffer {
    return Buffer.from(`/proc/self/fd/${this.fd}/${path}`, 'latin1');
  }
}
