import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fchownSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  type Stats,
} from 'node:fs';
import { dirname } from 'node:path';
import type { ZodType } from 'zod';
import { catalogue, hasCode, messageOf } from './coded-error.js';
import { syncFoldersAbove, syncFolderSync } from './filesystem/publish.js';
import { describeIssues } from './schema-issues.js';

const errors = catalogue(
  {
    state_file_invalid: (path: string, cause: string) => `${path} cannot be used: ${cause}.`,
    state_file_unwritable: (path: string, cause: string) => `${path} cannot be written: ${cause}.`,
  },
  { permanent: true },
);

/** A small, private JSON file that carries its format's version and is replaced whole or not at all. */
export class StateFile<Content extends { version: number }> {
  constructor(
    readonly path: string,
    private readonly schema: ZodType<Content>,
  ) {}

  /** Undefined where there is no such file. */
  read(): Content | undefined {
    let json: unknown;
    try {
      json = JSON.parse(readFileSync(this.path, 'utf8'));
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return undefined;
      // The parser's message quotes the text, which may hold a key.
      const cause = error instanceof SyntaxError ? 'it is not valid JSON' : messageOf(error);
      throw errors.state_file_invalid(this.path, cause);
    }
    const parsed = this.schema.safeParse(json);
    if (parsed.success) return parsed.data;
    const otherVersion = parsed.error.issues.some(({ path }) => path[0] === 'version');
    const cause = otherVersion
      ? 'its "version" is not one that this release reads'
      : describeIssues(parsed.error);
    throw errors.state_file_invalid(this.path, cause);
  }

  /** Once this returns the content survives a power cut, unless it need not be `durable`. */
  write(content: Content, { durable = true } = {}): void {
    try {
      const earlier = statSync(this.path, { throwIfNoEntry: false });
      const path = earlier ? realpathSync(this.path) : this.path;
      if (!earlier) {
        mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        syncFoldersAbove(dirname(path));
      }
      replace(path, `${JSON.stringify(content, null, 2)}\n`, earlier, durable);
      if (durable) syncFolderSync(dirname(path));
    } catch (error) {
      throw errors.state_file_unwritable(this.path, messageOf(error));
    }
  }

  /** Durably, also if it is gone already. */
  remove(): void {
    rmSync(this.path, { force: true });
    if (existsSync(dirname(this.path))) syncFolderSync(dirname(this.path));
  }
}

/** Not `write-file-atomic`, which takes the short write of a disk that fills for a whole one. */
function replace(path: string, text: string, owner: Stats | undefined, durable: boolean): void {
  const unfinished = `${path}.${randomUUID()}.tmp`;
  try {
    const fd = openSync(unfinished, 'wx', 0o600);
    try {
      writeFileSync(fd, text);
      if (owner) handOver(fd, owner);
      if (durable) fsyncSync(fd);
    } finally {
      closeSync(fd);
    }
    renameSync(unfinished, path);
  } catch (error) {
    rmSync(unfinished, { force: true });
    throw error;
  }
}

/** A write by root must not lock the file's owner out. */
function handOver(fd: number, { uid, gid }: Stats): void {
  try {
    fchownSync(fd, uid, gid);
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'EINVAL', 'ENOSYS', 'ENOTSUP')) throw error;
  }
}
