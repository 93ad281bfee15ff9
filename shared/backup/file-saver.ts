import { read } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { errors } from '../errors.js';
import { toText, type BytePath } from '../filesystem/byte-path.js';
import * as system from '../filesystem/system.js';
import { MAX_FILE_BYTES } from '../repository/layout.js';
import { isUntouched, type TreeNode } from '../repository/node.js';
import { GIB } from '../sizes.js';
import { ContentSaver, type ReadMore, type SavedContent } from './content-saver.js';
import { newNode, replacedMeanwhile } from './describe.js';
import { settlingTime } from './settling.js';
import type { BackupRun } from './run.js';
import type { StreamedEntry } from './sources.js';
import { StreamedFolderSaver } from './streamed-folder.js';
import { consume, madeUpStat, streamReader } from './streams.js';
import { fromSource, UnreadableEntry } from './tally.js';

const readAt = promisify(read);

export interface FileSource {
  directory: number;
  name: BytePath;
  path: BytePath;
  follow: boolean;
}

/** Saves what worker threads do not finish alone: large files, files in flux, and streams. */
export class FileSaver {
  private readonly content: ContentSaver;

  constructor(private readonly run: BackupRun) {
    this.content = new ContentSaver(run);
  }

  /** A file that changes while it is read is read again. One that never holds still is kept, with a warning. */
  saveFile({ directory, name, path, follow }: FileSource): Promise<TreeNode> {
    return this.content.whenFree(async (save) => {
      const fd = fromSource(() => system.openForReading(directory, name, follow));
      try {
        for (let attempt = 1; ; attempt++) {
          const { node, heldStill } = await readOnce(fd, name, save);
          if (heldStill) return node;
          if (attempt < (node.size > GIB ? 2 : 3)) continue;
          this.run.warn(path, 'it kept changing while it was read, so its copy may be inconsistent');
          return node;
        }
      } finally {
        system.closeHandle(fd);
      }
    });
  }

  /** A stream that fails or is empty fails the whole backup: a cut dump must never look like a whole one. */
  async saveStream(name: BytePath, data: AsyncIterable<Uint8Array>): Promise<TreeNode> {
    const { content, size } = await consume(data, this.run.signal, (next) =>
      this.content.whenFree((save) => save(streamReader(next))),
    );
    if (size === 0) throw errors.stream_empty(toText(name));
    // Private, since streams are mostly database dumps.
    return newNode(name, madeUpStat('file', size, { mode: 0o600 }), [], content);
  }

  saveFolder(path: BytePath, entries: AsyncIterable<StreamedEntry>): ReturnType<StreamedFolderSaver['save']> {
    return new StreamedFolderSaver(this.run, this.content, path).save(entries);
  }
}

async function readOnce(
  fd: number,
  name: BytePath,
  save: (read: ReadMore) => Promise<SavedContent>,
): Promise<{ node: TreeNode; heldStill: boolean }> {
  const before = fromSource(() => system.statHandle(fd));
  if (before.type !== 'file') throw new UnreadableEntry(replacedMeanwhile());
  if (before.size > MAX_FILE_BYTES) throw new UnreadableEntry('it is larger than the limit of 5 TiB');
  const wait = settlingTime(before);
  if (wait > 0) await sleep(wait);

  const heldStill = (): boolean =>
    isUntouched(
      before,
      fromSource(() => system.statHandle(fd)),
    );
  let position = 0;
  const { content, size } = await save(async (into) => {
    // A file that grows as fast as we read would never end.
    if (position >= before.size && position > 0 && !heldStill()) return 0;
    const { bytesRead } = await readAt(fd, into, 0, into.length, position).catch((error: unknown) => {
      throw new UnreadableEntry(error);
    });
    position += bytesRead;
    return bytesRead;
  });
  // With the times from before the read, a file that changed meanwhile is read again by the next backup.
  const node = newNode(
    name,
    { ...before, size },
    fromSource(() => system.readAttributes(fd)),
    content,
  );
  return { node, heldStill: heldStill() };
}
