import { fstatSync, type Stats } from 'node:fs';
import {
  BkpError,
  bytePath,
  hasCode,
  loadSystemCalls,
  messageOf,
  MIB,
  Problems,
  VERSION,
  type BytePath,
} from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { MAX_HELD_BYTES } from '../memory.js';
import { manifestName, STATE_FILE } from '../names.js';
import { scratchFolderOf } from './create.js';
import { parseJson, patched, withoutNotes } from './json-files.js';
import { held, readAt, readLiveFile, type Content } from './live-file.js';
import type { Manifest } from './manifest.js';
import { Omissions } from './omissions.js';
import type { Packed, PackOrder } from './order.js';
import { isSqlite, SIDECAR, withSqliteCopy } from './sqlite.js';
import type { TarEntry } from './tar-format.js';
import type { TarWriter } from './tar-writer.js';

const system = await loadSystemCalls();
/** tar cannot unpack a path much longer, and an archive that does not unpack is no backup. */
const MAX_PATH_BYTES = 4000;

type Metadata = Pick<TarEntry, 'mode' | 'uid' | 'gid' | 'mtime'>;

const metadataOf = ({ mode, uid, gid, mtime }: Stats): Metadata => ({ mode: mode & 0o7777, uid, gid, mtime });

function byBytePath<Value>(entries: Iterable<[string, Value]>): Map<BytePath, Value> {
  return new Map([...entries].map(([path, value]) => [bytePath.fromText(path), value]));
}

/** Puts the data folder into a tar stream. Names are opened from their parent, so no symlink can lead it astray. */
export class FolderWalk {
  private readonly omissions: Omissions;
  private readonly warnings = new Problems();
  /** These two lose each file once it is in the archive. */
  private readonly memory: Map<BytePath, Uint8Array>;
  private readonly patches: Map<BytePath, Record<string, unknown>>;
  private readonly databases = new Set<string>();
  /** Only a file on the disk counts: memory answers just as well when the folder is not mounted. */
  private hasData = false;

  constructor(
    private readonly order: PackOrder,
    private readonly tar: TarWriter,
  ) {
    this.omissions = new Omissions(order);
    this.memory = byBytePath(order.memory);
    this.patches = byBytePath(Object.entries(order.patch));
  }

  async run(): Promise<Omit<Packed, 'storedBytes'>> {
    const { data, prefix, time, trigger, allowEmpty } = this.order;
    const top = bytePath.fromText(data);
    const folder = await this.guard(top, () => system.openDirectoryPath(top));
    const { mode, uid, gid } = metadataOf(fstatSync(folder));
    await this.guard(top, () => this.addChildren(folder, ''));

    const madeUp = { mode: 0o600, uid, gid, mtime: time };
    for (const path of this.memory.keys()) await this.guard(path, () => this.addFromMemory(path, madeUp));
    for (const path of this.patches.keys())
      this.warnings.add(path, 'it is not in the archive, so it was not patched');
    if (!this.hasData && !allowEmpty) throw errors.data_empty(data);

    const { entries, files, bytes } = this.tar;
    const manifest: Manifest = {
      format: 1,
      time: time.toISOString(),
      trigger,
      version: VERSION,
      entries,
      bytes,
      left_out: this.omissions.list.leftOut,
      left_out_count: this.omissions.list.leftOutCount,
      root: { mode, uid, gid },
    };
    await this.write(
      manifestName(prefix) as BytePath,
      madeUp,
      held(Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`)),
    );
    await this.tar.end();
    return { files, dataBytes: bytes, ...this.omissions.list, warnings: this.warnings.lines() };
  }

  private async addChildren(folder: number, above: string): Promise<void> {
    for (const name of system.listDirectory(folder)) {
      const path = (above + name) as BytePath;
      if (this.omissions.isOurs(path)) continue;
      // In byte order, a database comes before its sidecars.
      const isSidecar = this.databases.has(path.replace(SIDECAR, ''));
      const reason = isSidecar ? 'in its database’s copy' : this.omissions.reasonByName(path);
      if (reason && !this.memory.has(path)) this.omissions.add(path, reason);
      else await this.guard(path, () => this.add(folder, name, path));
    }
  }

  private async add(folder: number, name: BytePath, path: BytePath): Promise<void> {
    if (path.length > MAX_PATH_BYTES) throw new Error(`its path is longer than ${MAX_PATH_BYTES} bytes`);
    await withOpened(
      () => system.openHandle(folder, name),
      async (handle, stats) => {
        const entry = { path, ...metadataOf(stats), size: 0 };
        const isFromMemory = stats.isFile() && this.memory.has(path);
        const reason = isFromMemory ? undefined : this.omissions.reasonByKind(stats);
        if (reason) return this.omissions.add(path, reason);
        this.hasData ||= stats.isFile() && path !== STATE_FILE;
        if (isFromMemory) return this.addFromMemory(path, { ...entry, mtime: this.order.time });
        if (this.memory.has(path))
          throw new Error('it is named as a file in memory, but on disk it is no plain file');
        if (stats.isFile())
          return withOpened(
            () => system.openForReading(folder, name),
            (fd, opened) => this.addFile(path, fd, opened),
          );
        if (stats.isSymbolicLink())
          return this.tar.add({
            ...entry,
            type: 'symlink',
            linkTarget: system.readLink(handle, '' as BytePath),
          });
        await this.tar.add({ ...entry, type: 'dir' });
        await this.addChildren(handle, `${path}/`);
      },
    );
  }

  private async addFile(path: BytePath, fd: number, stats: Stats): Promise<void> {
    if (!stats.isFile()) throw new Error('it stopped being a file while it was opened');
    const metadata = metadataOf(stats);
    if (this.patches.has(path) || path === STATE_FILE) {
      if (stats.size > MAX_HELD_BYTES) throw new Error(`it is larger than ${MAX_HELD_BYTES / MIB} MiB`);
      return this.addEdited(path, metadata, readAt(fd, 0, stats.size));
    }
    const onUnsteady = (): void =>
      this.warnings.add(path, 'it was rewritten while it was read, so its copy may be torn');
    if (!isSqlite(fd, stats)) return this.write(path, metadata, readLiveFile(fd, stats, onUnsteady));
    this.databases.add(path);
    await withSqliteCopy(fd, scratchFolderOf(this.order.part), (copy) =>
      this.write(path, metadata, readLiveFile(copy, fstatSync(copy), onUnsteady)),
    );
  }

  private addFromMemory(path: BytePath, metadata: Metadata): Promise<void> {
    const { buffer, byteOffset, length } = this.memory.get(path)!;
    const bytes = Buffer.from(buffer, byteOffset, length);
    this.memory.delete(path);
    // A sign-in page that came with status 200 must not pass for the database.
    if (path.endsWith('.json')) parseJson(bytes);
    return this.addEdited(path, metadata, bytes);
  }

  private async addEdited(path: BytePath, metadata: Metadata, original: Buffer): Promise<void> {
    const fields = this.patches.get(path);
    this.patches.delete(path);
    const bytes = path === STATE_FILE ? withoutNotes(original) : original;
    await this.write(path, metadata, held(fields ? await patched(bytes, fields) : bytes));
  }

  private write(path: BytePath, metadata: Metadata, { size, pieces }: Content): Promise<void> {
    return this.tar.add({ ...metadata, path, type: 'file', size }, pieces);
  }

  /** Names the entry that an error belongs to. A failed write is the target's, and passes through. */
  private async guard<T>(path: BytePath, work: () => T | Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof BkpError || (error as NodeJS.ErrnoException).syscall === 'write') throw error;
      throw errors.file_unreadable(bytePath.displayPath(path), messageOf(error).replace(/, scandir .*/, ''));
    }
  }
}

/** An entry that vanished since it was listed is no error. */
async function withOpened(
  open: () => number,
  use: (fd: number, stats: Stats) => Promise<void>,
): Promise<void> {
  let fd: number;
  try {
    fd = open();
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return;
    throw error;
  }
  try {
    await use(fd, fstatSync(fd));
  } finally {
    system.closeHandle(fd);
  }
}
