import { hasCode } from '../coded-error.js';
import { errors } from '../errors.js';
import { namesIn, type BytePath } from '../filesystem/byte-path.js';
import * as system from '../filesystem/system.js';
import type { TreeNode } from '../repository/node.js';
import { applyMetadata, IS_ROOT } from './metadata.js';
import type { RestoreRun } from './run.js';

/**
 * An open directory of the target. Everything is made through these handles and never through a
 * symlink, which is what keeps a restore inside its target. A directory gets its own metadata last,
 * when all who write into it have let go.
 */
export class TargetDirectory {
  readonly fileSystem: number | undefined;
  private holders = 1;

  constructor(
    private readonly run: RestoreRun,
    readonly fd: number,
    readonly path: BytePath,
    /** Made by this restore, so there is nothing in it to compare with. */
    readonly isNew: boolean,
    private readonly node?: TreeNode,
  ) {
    this.fileSystem = run.fileSystems.note(fd, path);
  }

  enter(node: TreeNode, path: BytePath): TargetDirectory {
    const existing = system.statEntry(this.fd, node.name);
    const isNew = existing?.type !== 'dir';
    if (existing && isNew) {
      if (!this.run.overwrite) throw errors.target_differs();
      system.removeEntry(this.fd, node.name);
    }
    if (isNew) system.makeDirectory(this.fd, node.name);
    const fd = system.openDirectory(this.fd, node.name);
    if (!isNew && !IS_ROOT && (existing.mode & 0o700) !== 0o700) allowWriting(fd, existing.mode);
    return new TargetDirectory(this.run, fd, path, isNew, node);
  }

  /** Opens the directory at `path` below this one, again without following symlinks. */
  reopen(path: BytePath): number {
    return namesIn(path).reduce(
      (parent, name) => system.withHandle(parent, (fd) => system.openDirectory(fd, name)),
      system.openDirectory(this.fd, '.' as BytePath),
    );
  }

  hold(): void {
    this.holders++;
  }

  release(): void {
    if (--this.holders > 0) return;
    system.withHandle(this.fd, (fd) => {
      if (this.node) this.run.warn(this.path, applyMetadata(fd, this.node));
    });
  }
}

/** An earlier restore may have left it read-only. */
function allowWriting(fd: number, mode: number): void {
  try {
    system.setMode(fd, mode | 0o700);
  } catch (error) {
    // Someone else's: writing into it will fail or not, entry by entry.
    if (!hasCode(error, 'EPERM', 'EROFS')) throw error;
  }
}
