import { createHash } from 'node:crypto';
import { createReadStream, type BigIntStats } from 'node:fs';
import { lstat, readdir, readlink, stat } from 'node:fs/promises';

export interface Comparison {
  compared: number;
  /** Entries that differ because the original was changed after the backup began. */
  changed: number;
  differing: string[];
}

/** Paths are held as Latin-1 text here, which keeps every byte of a name. */
const bytesOf = (path: string): Buffer => Buffer.from(path, 'latin1');
const pathOf = (text: string): string => Buffer.from(text).toString('latin1');

/** Compares kinds, modes, times and content with Node's own calls, and so shares no fault with the engine. */
export async function compareTrees(
  original: string,
  restored: string,
  { leaveOut, since }: { leaveOut: string[]; since: Date },
): Promise<Comparison> {
  const comparison: Comparison = { compared: 0, changed: 0, differing: [] };
  const skipped = new Set(leaveOut.map(pathOf));

  async function visit(
    ours: string,
    theirs: string,
    parentChanged: boolean,
    look: typeof lstat,
  ): Promise<void> {
    const [a, b] = await Promise.all(
      [ours, theirs].map((path) => look(bytesOf(path), { bigint: true }).catch(() => undefined)),
    );
    // A socket has nothing to restore.
    if (skipped.has(ours) || a?.isSocket()) return;
    const changed = a ? a.ctimeMs >= since.getTime() : parentChanged;
    if (a && b && (await describe(ours, a)) === (await describe(theirs, b))) comparison.compared++;
    else if (changed) comparison.changed++;
    else comparison.differing.push(bytesOf(ours).toString());

    if (!a?.isDirectory() || !b?.isDirectory()) return;
    const names = await Promise.all([ours, theirs].map((path) => readdir(bytesOf(path), 'latin1')));
    for (const name of new Set(names.flat()))
      await visit(`${ours}/${name}`, `${theirs}/${name}`, changed, lstat);
  }

  // A backup follows a symlink that is named outright.
  await visit(pathOf(original), pathOf(restored), false, stat);
  return comparison;
}

async function describe(path: string, stats: BigIntStats): Promise<string> {
  const hash = createHash('sha256');
  if (stats.isSymbolicLink()) hash.update(await readlink(bytesOf(path), 'buffer'));
  if (stats.isFile()) for await (const piece of createReadStream(bytesOf(path))) hash.update(piece as Buffer);
  return `${stats.mode} ${stats.mtimeNs} ${hash.digest('hex')}`;
}
